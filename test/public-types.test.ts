// What a plugin author's compiler sees, read from the built declarations. To update the pin: npm run pin-types
import { join } from 'node:path'
import { Node, Project, SyntaxKind, ts } from 'ts-morph'
import { expect, test } from 'vitest'
import { root } from './support/place.ts'

const folder = join(root, 'dist/types')

/** The package's entry, in a project that holds only what it imports and the files that `alsoLoad` matches. */
function loadEntry(alsoLoad?: string) {
  const compilerOptions = { module: ts.ModuleKind.NodeNext, allowImportingTsExtensions: true, noLib: true, types: [] }
  const project = new Project({ compilerOptions })
  if (alsoLoad) project.addSourceFilesAtPaths(join(folder, alsoLoad))
  return project.addSourceFileAtPath(join(folder, 'index.d.ts'))
}

/** The top-level declarations of dsh that a symbol stands for. An interface that is merged has several. */
function declarationsOf(symbol) {
  const isTopLevel = (node) => Node.isSourceFile(node.getParent()) || Node.isModuleBlock(node.getParent())
  return ((symbol?.getAliasedSymbol() ?? symbol)?.getDeclarations() ?? [])
    .filter((node) => node.getSourceFile().getFilePath().startsWith(folder))
    .map((node) => (Node.isVariableDeclaration(node) ? node.getVariableStatement() : node))
    .filter((node) => node && isTopLevel(node))
}

/** Every declaration that the exports lead to. Comments and file names are left out, so that they are free to change. */
function publicDeclarations(entry) {
  const reached = new Set<Node>(entry.getExportSymbols().flatMap(declarationsOf))
  for (const declaration of reached) {
    for (const name of declaration.getDescendantsOfKind(SyntaxKind.Identifier)) {
      for (const next of declarationsOf(name.getSymbol())) reached.add(next)
    }
  }
  const print = (node: Node) =>
    node.print({ removeComments: true }).replace(/^(export |declare )+|import\("[^"]*"\)\./g, '')
  return [...reached].map(print).sort()
}

test('the declarations of the public API are pinned', async () => {
  await expect(`${publicDeclarations(loadEntry()).join('\n')}\n`).toMatchFileSnapshot('fixtures/public-types.txt')
})

test('importing the package brings in every service, hook and log event of the seams', () => {
  expect(publicDeclarations(loadEntry())).toEqual(publicDeclarations(loadEntry('seams/*.d.ts')))
})
