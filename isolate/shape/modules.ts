import type { ExportDefaultDeclaration, Node, Program } from '@babel/types'
import type MagicString from 'magic-string'
import { blank } from './lines.ts'
import { endOf, startOf, walk } from './tree.ts'

export interface Script {
  /** The top-level statements that do something, without their `export`. */
  statements: Node[]
  /** Left in the text, for `returnValue`. */
  defaultExport?: ExportDefaultDeclaration
  imports: { offset: number; message: string }[]
  imported: string[]
}

const NO_IMPORTS =
  'A program cannot import modules. The global `tools` is already there: use it for files, commands and all else outside the program.'
const NO_META = 'A program has no import.meta. Paths given to `tools` are relative to the workspace.'
const INERT = /^(EmptyStatement|TSInterfaceDeclaration|TSTypeAliasDeclaration|TSDeclareFunction)$/

/** Blanks imports, `export` and ambient declarations, none of which may stand in a function. */
export function removeModuleSyntax(program: Program, edit: MagicString): Script {
  const script: Script = { statements: [], imports: [], imported: [] }
  const replace = (node: Node, text: string, end = endOf(node)): false => {
    edit.update(startOf(node), end, text + blank(edit.original.slice(startOf(node), end)).replace(/^ +/, ''))
    return false
  }
  const refuse = (node: Node, text: string, message = NO_IMPORTS): false => {
    script.imports.push({ offset: startOf(node), message })
    return replace(node, text)
  }
  walk(program, (node, parent) => {
    if (node.type === 'ImportExpression') return refuse(node, 'undefined')
    if (node.type === 'MetaProperty' && node.meta.name === 'import') return refuse(node, 'undefined', NO_META)
    if (isErased(node)) return replace(node, ';')
    if (loadsModule(node)) {
      script.imported.push(...namesBoundBy(node))
      return refuse(node, ';')
    }
    const declaration = node.type === 'ExportNamedDeclaration' ? node.declaration : node
    if (!declaration) return replace(node, ';')
    if (declaration !== node) replace(node, ';', startOf(declaration))
    if (parent !== program || node.type === 'Directive' || INERT.test(declaration.type)) return true
    if (node.type === 'ExportDefaultDeclaration') script.defaultExport = node
    return script.statements.push(declaration)
  })
  return script
}

function isErased(node: Node): boolean {
  if (node.type === 'ExportNamedDeclaration' && node.declaration) return isErased(node.declaration)
  if ('declare' in node && node.declare && !node.type.startsWith('Class')) return true
  if (node.type === 'ClassDeclaration') return node.declare === true
  if ('exportKind' in node && node.exportKind === 'type') return true
  if (node.type !== 'ImportDeclaration') return false
  const types = node.specifiers.filter((specifier) => 'importKind' in specifier && specifier.importKind === 'type')
  return node.importKind === 'type' || (types.length > 0 && types.length === node.specifiers.length)
}

function loadsModule(node: Node): boolean {
  if (node.type === 'ExportNamedDeclaration') return Boolean(node.source)
  return /^(Import|ExportAll|TSImportEquals)Declaration$/.test(node.type)
}

function namesBoundBy(node: Node): string[] {
  if (node.type === 'TSImportEqualsDeclaration') return [node.id.name]
  return node.type === 'ImportDeclaration' ? node.specifiers.map(({ local }) => local.name) : []
}
