import type { Identifier, Node } from '@babel/types'
import type { KnownVariables } from '../../seams/variables.ts'
import type { Shaped } from '../shape/index.ts'
import { endOf, isKey, startOf, walk } from '../shape/tree.ts'
import { isCall, isCast, isFunction, isMember, keyOf, uncast } from './syntax.ts'

export interface Variable {
  /** More than one for a repeated `var` or function. */
  declarations: [Identifier, ...Identifier[]]
  reads: Identifier[]
  writes: Identifier[]
}

const RUNS = /^TS(Enum\w+|Module\w+|ParameterProperty|InstantiationExpression)$/
const BLOCK = /^(Program|(Block|Switch|For|ForIn|ForOf)Statement|CatchClause|StaticBlock|TSModuleBlock)$/

/** A program's syntax, with each node's parent and each name's variable. */
export class Tree {
  readonly source: string
  /** Parents first. Types are left out. */
  readonly nodes: Node[] = []
  /** The outermost node of each piece of type syntax. */
  readonly types: Node[] = []
  readonly variables: Variable[] = []
  /** Uses of names that the program does not declare. */
  readonly free = new Set<Identifier>()
  /** Free names that are variables of earlier programs, and not globals. */
  readonly carried: KnownVariables
  readonly #parents = new Map<Node, Node | undefined>()
  readonly #scopes = new Map<Node, Map<string, Variable>>()
  readonly #variableOf = new Map<Node, Variable>()

  constructor(
    { source, ast }: Shaped,
    carried: KnownVariables = { taken: [], functions: [], changed: [], others: [] },
  ) {
    this.carried = carried
    this.source = source
    const names: Identifier[] = []
    walk(ast.program, (node, parent) => {
      this.#parents.set(node, parent)
      const isType = node.type.startsWith('TS') && !isCast(node) && !RUNS.test(node.type)
      ;(isType ? this.types : this.nodes).push(node)
      if (node.type === 'Identifier' && !isKey(node, parent)) names.push(node)
      return !isType
    })
    const uses = names.filter((name) => !this.#declare(name))
    for (const name of uses) this.#resolve(name)
  }

  parent(node: Node): Node | undefined {
    return this.#parents.get(node)
  }

  /** The node that uses this one's value, and the operand, casts included, as which it does so. */
  user(node: Node): [user: Node | undefined, operand: Node] {
    const parent = this.parent(node)
    return isCast(parent) ? this.user(parent) : [parent, node]
  }

  closest(node: Node, test: (ancestor: Node) => boolean): Node | undefined {
    let ancestor = this.parent(node)
    while (ancestor && !test(ancestor)) ancestor = this.parent(ancestor)
    return ancestor
  }

  text(node: Node): string {
    return this.source.slice(startOf(node), endOf(node))
  }

  /** The variables that a function or a block declares. */
  variablesOf(scope: Node): Variable[] {
    return [...(this.#scopes.get(scope)?.values() ?? [])]
  }

  /** Whether this is a use of a variable that comes from an earlier program. */
  isCarried(node: Node): boolean {
    return node.type === 'Identifier' && this.free.has(node) && this.carried.taken.includes(node.name)
  }

  variable(node: Node): Variable | undefined {
    return this.#variableOf.get(node)
  }

  /** The declaration of a variable that is never given another value. */
  constant(node: Node): Identifier | undefined {
    const variable = this.variable(node)
    return variable?.declarations.length === 1 && variable.writes.length === 0 ? variable.declarations[0] : undefined
  }

  /** The `value` in `const name = value`, given a use of the name. */
  initializer(node: Node): Node | undefined {
    const name = this.constant(node)
    const declarator = name && this.parent(name)
    return (declarator?.type === 'VariableDeclarator' && declarator.init) || undefined
  }

  /** `JSON.parse` for that expression, unless the program has a `JSON` of its own. */
  globalPath(expression: Node): string | undefined {
    const node = uncast(expression)
    if (node.type === 'Identifier') return this.free.has(node) && !this.isCarried(node) ? node.name : undefined
    const base = isMember(node) ? this.globalPath(node.object) : undefined
    return base && isMember(node) ? `${base}.${keyOf(node)}` : undefined
  }

  /** The global function that a call or a `new` goes to, or the empty string. */
  calledGlobal(node: Node | undefined): string {
    return ((isCall(node) || node?.type === 'NewExpression') && this.globalPath(node.callee)) || ''
  }

  /** The whole pattern that a target is part of, or else the target. */
  patternRoot(node: Node): Node {
    const parent = this.parent(node) as Node
    const inside =
      isCast(parent) ||
      /^(ObjectPattern|ArrayPattern|RestElement|TSParameterProperty)$/.test(parent.type) ||
      (parent.type === 'AssignmentPattern' && parent.left === node) ||
      (parent.type === 'ObjectProperty' && parent.value === node && this.parent(parent)?.type === 'ObjectPattern')
    return inside ? this.patternRoot(parent) : node
  }

  isWritten(node: Node): boolean {
    const root = this.patternRoot(node)
    const user = this.parent(root)
    if (user?.type === 'UnaryExpression') return user.operator === 'delete'
    const assigns =
      user?.type === 'AssignmentExpression' || user?.type === 'ForOfStatement' || user?.type === 'ForInStatement'
    return user?.type === 'UpdateExpression' || (assigns && user.left === root)
  }

  #scopeDeclaring(name: Identifier): Node | undefined {
    const root = this.patternRoot(name)
    const owner = this.parent(root) as Node
    if (isFunction(owner) && owner.params.some((param) => param === root)) return owner
    if (owner.type === 'CatchClause') return owner
    if (!('id' in owner) || owner.id !== root) return undefined
    if (owner.type === 'FunctionExpression' || owner.type === 'ClassExpression') return owner
    if (owner.type === 'TSEnumMember') return this.parent(owner)
    const statement = this.parent(owner)
    // In sloppy mode a function declared in a block is visible outside it too.
    const hoisted = isFunction(owner) || (statement?.type === 'VariableDeclaration' && statement.kind === 'var')
    return this.closest(owner, hoisted ? isFunction : ({ type }) => BLOCK.test(type))
  }

  #declare(name: Identifier): boolean {
    const scope = this.#scopeDeclaring(name)
    if (!scope) return false
    const variables = this.#scopes.get(scope) ?? new Map<string, Variable>()
    const earlier = variables.get(name.name)
    const variable: Variable = earlier ?? { declarations: [name], reads: [], writes: [] }
    if (earlier) earlier.declarations.push(name)
    else this.variables.push(variable)
    this.#scopes.set(scope, variables.set(name.name, variable))
    this.#variableOf.set(name, variable)
    return true
  }

  #resolve(name: Identifier): void {
    const scope = this.closest(name, (ancestor) => this.#scopes.get(ancestor)?.has(name.name) ?? false)
    const variable = scope && this.#scopes.get(scope)?.get(name.name)
    if (!variable) return void this.free.add(name)
    this.#variableOf.set(name, variable)
    ;(this.isWritten(name) ? variable.writes : variable.reads).push(name)
  }
}
