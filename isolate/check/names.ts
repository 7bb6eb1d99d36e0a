import type { Identifier, Node } from '@babel/types'
import { didYouMean } from '../../base/nearest.ts'
import type { Evidence } from './evidence.ts'
import type { Finding } from './finding.ts'
import { always, isResult, memberNames, type Type } from './value.ts'

const HINTS: [RegExp, string][] = [
  [
    /^(require|module|exports)$/,
    'A program has no modules. Use `tools` for files and commands, and `return` the value.',
  ],
  [/^(process|Deno|Bun|child_process|exec|execSync|spawn)$/, 'Use `tools.bash` for commands and the environment.'],
  [/^(fetch|XMLHttpRequest|WebSocket|axios)$/, 'A program reaches the network and files only through `tools`.'],
  [/^(fs|readFileSync|writeFileSync)$/, 'Use `tools.read`, `tools.write`, `tools.edit` and `tools.glob` for files.'],
  [/^Buffer$/, 'Use TextEncoder, TextDecoder, atob and btoa. `tools` take and give text.'],
  [/^(__dirname|__filename)$/, 'Paths given to `tools` are relative to the workspace.'],
  [/^(setInterval|setImmediate|sleep)$/, 'To wait, use `await new Promise((go) => setTimeout(go, ms))`.'],
  [/^performance$/, 'Use `Date.now()`.'],
]

const SH_IS_A_TAG =
  '`sh` is a tag that quotes a command: tools.bash({ command: sh`…` }). A function of that name in an earlier program does not last.'

/** Names that are neither declared, assigned, nor global. `tools` is that object's type, if it is known. */
export function* unknownNames(evidence: Evidence, tools: () => Type): Iterable<Finding> {
  const { tree } = evidence
  for (const node of tree.free) {
    const [user] = tree.user(node)
    if (node.name === 'sh' && isCalledWithText(user, node)) yield { at: node, message: SH_IS_A_TAG }
    if (!evidence.isUnknownName(node.name) || (user?.type === 'UnaryExpression' && user.operator === 'typeof')) continue
    const advice = shellVariableHint(evidence, node) || advise(evidence, node.name, tools())
    yield { at: node, message: `\`${node.name}\` is not defined.${advice}` }
  }
}

function isCalledWithText(user: Node | undefined, callee: Node): boolean {
  if (user?.type !== 'CallExpression' || user.callee !== callee) return false
  return user.arguments[0]?.type === 'StringLiteral' || user.arguments[0]?.type === 'TemplateLiteral'
}

/** In a template, an unknown name is often a variable of the shell or of the file that is being written. */
function shellVariableHint({ tree }: Evidence, node: Identifier): string {
  // To JavaScript, the shell's `${PORT-80}` is a subtraction.
  const parent = tree.parent(node)
  const hasDefault = parent?.type === 'BinaryExpression' && parent.left === node && /^[A-Z_]+$/.test(node.name)
  if (tree.parent(hasDefault ? parent : node)?.type !== 'TemplateLiteral') return ''
  const declared = tree.variables.map(({ declarations }) => declarations[0].name)
  if (declared.includes(node.name)) return ''
  return `${didYouMean(node.name, declared)} If it is meant as text, escape it as \\\${${node.name}}, or pass the text in \`texts\`.`
}

function advise({ tree, names = new Set() }: Evidence, name: string, tools: Type): string {
  if (always(tools, isResult) && memberNames(tools).includes(name)) return ` Did you mean tools.${name}?`
  const hint = HINTS.find(([pattern]) => pattern.test(name))?.[1]
  if (hint) return ` ${hint}`
  const declared = tree.variables.map(({ declarations }) => declarations[0].name)
  if (declared.includes(name)) return ' It is declared in another block, and not visible here.'
  const guess = didYouMean(name, [...declared, ...names, ...tree.carried.others])
  return guess || ' Of an earlier program, only the top-level variables last.'
}
