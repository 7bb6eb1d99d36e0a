import type { Node } from '@babel/types'
import { sourcesOf } from './flow.ts'
import { type Call, isCall, isFunction, isMember, keyOf, literalOf, methodCall, uncast } from './syntax.ts'
import type { Tree, Variable } from './tree.ts'

const INSERTS = /^(push|unshift|splice|fill|set|add)$/
const GIVES_SAME_VALUE = /^(at|find|findLast|get|pop|shift|sort|reverse)$/
const REDEFINES = /^(Object|Reflect)\.(assign|set|defineProperty|defineProperties|deleteProperty|setPrototypeOf)$/
const FRESH = /^(Object|Array|New)Expression$/
const MAX_DEPTH = 4

/** All that a program changes after making it, and whose first type therefore proves nothing. */
export class Changes {
  readonly variables = new Set<Variable>()
  /** Properties written through a reference that may point to any object. */
  readonly keys = new Set<string>()
  /** Globals that are assigned or written to, and `tools.name` for a tool that is. */
  readonly globals = new Set<string>()
  readonly #tree: Tree
  readonly #followed = new Map<Variable, number>()

  constructor(tree: Tree) {
    this.#tree = tree
    for (const name of tree.free) if (tree.isWritten(name)) this.globals.add(name.name)
    for (const variable of tree.variables) if (!this.#isTracked(variable)) this.variables.add(variable)
    for (const node of tree.nodes) {
      if (isMember(node) && tree.isWritten(node)) this.#write(node.object, keyOf(node))
      else if (isCall(node)) this.#call(node)
    }
    for (const name of tree.free) if (tree.carried.functions.includes(name.name)) this.#callOutOfSight(name)
    for (const { declarations } of tree.variables) {
      if (tree.carried.changed.includes(declarations[0].name)) this.#reshape(declarations[0], MAX_DEPTH)
    }
  }

  /** Whether the program may have written this key of this object. Nothing else can be `tools` by accident. */
  mayHaveWritten(holder: Node, key: string | undefined): boolean {
    return this.#tree.globalPath(holder) === 'tools' ? this.globals.has(`tools.${key}`) : this.keys.has(key ?? '')
  }

  /** TypeScript follows plain assignments to a `let`, but not those made from another function. */
  #isTracked({ declarations: [name, ...repeats], writes }: Variable): boolean {
    const tree = this.#tree
    if (repeats.length > 0) return false
    if (writes.length === 0) return true
    const declarator = tree.parent(name) as Node
    if (declarator.type !== 'VariableDeclarator') return false
    if (/^For(In|Of)/.test(tree.parent(tree.parent(declarator) as Node)?.type ?? '')) return false
    return writes.every((write) => {
      const user = tree.parent(write)
      const plain =
        user?.type === 'UpdateExpression' || (user?.type === 'AssignmentExpression' && user.operator === '=')
      return plain && this.#inSameFunction(name, write)
    })
  }

  #inSameFunction(a: Node, b: Node): boolean {
    return this.#tree.closest(a, isFunction) === this.#tree.closest(b, isFunction)
  }

  #call(call: Call): void {
    const [target, ...rest] = call.arguments
    const called = this.#tree.calledGlobal(call)
    if (target && REDEFINES.test(called)) {
      for (const key of keysDefined(called, rest)) this.#write(target, key)
      return
    }
    const method = methodCall(call)
    if (!method || !INSERTS.test(method.name)) return
    // TypeScript also follows what is pushed onto a variable that starts as `[]`.
    const start = this.#tree.initializer(method.receiver)
    const grows =
      start?.type === 'ArrayExpression' && start.elements.length === 0 && /^(push|unshift)$/.test(method.name)
    if (!grows || !this.#inSameFunction(start, call)) this.#reshape(method.receiver, 0)
  }

  /** The body of a carried function is not in view, so it may change all that it is given, directly or as a callback. */
  #callOutOfSight(name: Node): void {
    const tree = this.#tree
    let [user, operand] = tree.user(name)
    while (isMember(user)) [user, operand] = tree.user(user)
    if (!isCall(user)) return
    const receiver = user.callee === operand ? undefined : methodCall(user)?.receiver
    const given = [...user.arguments.filter((argument) => argument !== operand), ...(receiver ? [receiver] : [])]
    for (const value of given) this.#reshape(value, MAX_DEPTH)
  }

  #write(target: Node, key: string | undefined): void {
    const receiver = uncast(target)
    const global = receiver.type === 'Identifier' && this.#tree.globalPath(receiver)
    const start = this.#tree.initializer(receiver)
    if (global) this.globals.add(global === 'tools' && key !== undefined ? `tools.${key}` : global)
    if (key === 'length') return
    const isOwn = start && (FRESH.test(uncast(start).type) || this.#isCopy(uncast(start)))
    if (isOwn || key === undefined || /^\d+$/.test(key)) this.#reshape(receiver, 0)
    else this.keys.add(key)
  }

  /** Shares nothing, at any depth, with what it was made from. */
  #isCopy(node: Node): boolean {
    return /^(JSON\.parse|structuredClone)$/.test(this.#tree.calledGlobal(node)) || methodCall(node)?.name === 'split'
  }

  /** Something `depth` levels inside this value changes in an unknown way, for all who hold it. */
  #reshape(expression: Node, depth: number): void {
    const node = uncast(expression)
    const variable = this.#tree.variable(node)
    if (variable) {
      if ((this.#followed.get(variable) ?? -1) >= Math.min(depth, MAX_DEPTH)) return
      this.#followed.set(variable, depth)
      this.variables.add(variable)
      for (const source of sourcesOf(this.#tree, variable)) this.#reshape(source.node, depth + Number(source.part))
    } else if (this.#tree.isCarried(node)) {
      // Carried variables may share objects, and nothing here shows which do.
      for (const name of this.#tree.carried.taken) this.globals.add(name)
    } else if (isMember(node)) {
      if (node.object.type === 'ThisExpression') this.keys.add(keyOf(node) ?? '')
      this.#reshape(node.object, depth + 1)
    } else if (!this.#isCopy(node)) {
      for (const [holder, levels] of holdersOf(node, depth)) this.#reshape(holder, levels)
    }
  }
}

/** The operands that share what lies `depth` levels inside an expression's value, and how deep it lies in each. */
function holdersOf(node: Node, depth: number): [Node, number][] {
  const at = (levels: number, nodes: (Node | null)[]): [Node, number][] =>
    levels < 0 ? [] : nodes.flatMap((holder) => (holder ? [[holder, levels] as [Node, number]] : []))
  if (node.type === 'AwaitExpression') return at(depth, [node.argument])
  if (node.type === 'SpreadElement') return at(depth + 1, [node.argument])
  if (node.type === 'ObjectProperty') return at(depth, [node.value])
  if (node.type === 'LogicalExpression' || node.type === 'AssignmentExpression')
    return at(depth, [node.left, node.right])
  if (node.type === 'ConditionalExpression') return at(depth, [node.consequent, node.alternate])
  if (node.type === 'ArrayExpression') return at(depth - 1, node.elements)
  if (node.type === 'ObjectExpression') return at(depth - 1, node.properties)
  const method = methodCall(node)
  if (method && GIVES_SAME_VALUE.test(method.name)) return at(depth + 1, [method.receiver])
  // Other calls give a new container, whose contents may be old.
  if (depth === 0 || !(isCall(node) || node.type === 'NewExpression')) return []
  return at(depth, [method?.receiver ?? null, ...node.arguments.filter(({ type }) => type !== 'ObjectExpression')])
}

/** The keys that `Object.assign` and the like write. `undefined` stands for any key. */
function keysDefined(called: string, args: Node[]): (string | undefined)[] {
  if (/\.(set|defineProperty|deleteProperty)$/.test(called)) return [args[0] && literalOf(args[0])?.toString()]
  return args.flatMap((source) =>
    source.type === 'ObjectExpression'
      ? source.properties.map((property) => (property.type === 'SpreadElement' ? undefined : keyOf(property)))
      : [undefined],
  )
}
