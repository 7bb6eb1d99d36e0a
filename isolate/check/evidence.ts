import type { Identifier, Node } from '@babel/types'
import { endOf, startOf } from '../shape/tree.ts'
import type { Changes } from './changes.ts'
import { originOf } from './flow.ts'
import { globalNames } from './globals.ts'
import { type Call, isCall, isMember, keyOf, uncast } from './syntax.ts'
import type { Tree } from './tree.ts'
import { always, innerOf, isPromise, isResult, lacks, type Type, UNKNOWN, type Variant } from './value.ts'

export type TypeOf = (node: Node) => Type

interface Made {
  node: Node
  variant: Variant
}

/** What is certain about the values of one program. */
export class Evidence {
  readonly tree: Tree
  readonly changes: Changes
  /** The free names that exist. Undefined if the program can make globals in ways that cannot be followed. */
  readonly names: Set<string> | undefined
  readonly #typeOf: TypeOf
  readonly #having = new Map<string, Made[]>()
  readonly #lacking = new Map<Node, Map<string, boolean>>()

  /** `given` are names that exist for this program only. */
  constructor(tree: Tree, changes: Changes, given: string[], typeOf: TypeOf = () => UNKNOWN) {
    this.tree = tree
    this.changes = changes
    this.#typeOf = typeOf
    const assigned = [...tree.free].filter((name) => tree.isWritten(name)).map(({ name }) => name)
    // A property written through an alias of the global object is a global.
    if ([...tree.free].some(({ name }) => name === 'globalThis')) assigned.push(...changes.keys)
    const dynamic =
      changes.globals.has('globalThis') ||
      tree.nodes.some((node) => node.type === 'WithStatement' || tree.calledGlobal(node) === 'eval')
    this.names = dynamic ? undefined : new Set([...globalNames, ...given, ...tree.carried.taken, ...assigned])
  }

  /** The type of an expression, or of the value that a pattern takes apart. */
  typeOf(node: Node): Type {
    const parent = this.tree.parent(node)
    const assigned = node.type.endsWith('Pattern') && parent?.type === 'AssignmentExpression'
    return this.#typeOf(assigned ? parent.right : node)
  }

  isUnknownName(name: string): boolean {
    return this.names !== undefined && !this.names.has(name)
  }

  /** Whether `holder`, an expression or a pattern, is a promise or comes from the SDK, and cannot have this key. */
  lacks(holder: Node, key: string): boolean {
    const answers = this.#lacking.get(holder) ?? new Map<string, boolean>()
    const answer = answers.get(key) ?? this.#lacks(holder, key)
    this.#lacking.set(holder, answers.set(key, answer))
    return answer
  }

  /** The type of what a call goes to, if that may be part of the SDK. Most calls are to methods of strings and arrays. */
  calleeType({ callee }: Call): Type {
    const member = uncast(callee)
    if (!isMember(member)) return this.tree.globalPath(callee) ? UNKNOWN : this.typeOf(callee)
    if (this.#isBuiltIn(member.object)) return UNKNOWN
    const builtIn = (variant: Variant): boolean => variant.kind !== 'object' && keyOf(member) !== 'length'
    return keyOf(member) && always(this.typeOf(member.object), builtIn) ? UNKNOWN : this.typeOf(callee)
  }

  #isBuiltIn(node: Node): boolean {
    const path = this.tree.globalPath(node)
    return path !== undefined && !/^(tools|args)\b/.test(path)
  }

  #lacks(holder: Node, key: string): boolean {
    if (this.tree.globalPath(holder) === 'globalThis') return this.isUnknownName(key)
    if (this.#isBuiltIn(holder) || this.changes.mayHaveWritten(holder, key)) return false
    const type = this.typeOf(holder)
    if (!always(type, (variant) => lacks(variant, key))) return false
    if (always(type, isResult)) return !this.#mayStandIn(holder, type, key)
    const fromSdk = (variant: Variant): boolean => variant.sdk === true || isPromise(variant)
    return always(type, fromSdk) || always(innerOf(type), fromSdk) || originOf(this.tree, holder) !== undefined
  }

  /** Whether an expression gives `undefined`, or throws, because what it reads does not exist. */
  isAbsent(expression: Node, seen = new Set<Node>()): boolean {
    const node = uncast(expression)
    if (seen.has(node)) return false
    const absent = (next: Node): boolean => this.isAbsent(next, new Set(seen).add(node))
    if (isCall(node)) return absent(node.callee)
    if (node.type === 'AwaitExpression') return absent(node.argument)
    if (node.type === 'LogicalExpression') return absent(node.left) && (node.operator === '&&' || absent(node.right))
    if (isMember(node)) {
      const key = keyOf(node)
      return (key !== undefined && this.lacks(node.object, key)) || absent(node.object)
    }
    if (node.type !== 'Identifier') return false
    if (this.tree.free.has(node)) return this.isUnknownName(node.name)
    const value = this.tree.initializer(node)
    return value ? absent(value) : this.#isTakenFromNothing(node)
  }

  #isTakenFromNothing(use: Identifier): boolean {
    const name = this.tree.constant(use)
    const property = name && this.tree.parent(name)
    if (property?.type !== 'ObjectProperty') return false
    const key = keyOf(property)
    return key !== undefined && this.lacks(this.tree.parent(property) as Node, key)
  }

  /**
   * Where two objects meet (`a ? b : c`, `[b, c]`) and one has all the fields of the other, TypeScript keeps only
   * the smaller. So a result may really be any other value in the program that has its fields, and this key too.
   */
  #mayStandIn(holder: Node, type: Type, key: string): boolean {
    if (this.tree.globalPath(holder)) return false
    const covers = (other: Variant, result: Variant): boolean =>
      result.fields?.().every(({ name, optional }) => optional || other.field?.(name)) ?? false
    return this.#valuesWith(key).some(({ node, variant }) => {
      const encloses = startOf(node) <= startOf(holder) && endOf(holder) <= endOf(node)
      return !encloses && type.some((result) => covers(variant, result))
    })
  }

  #valuesWith(key: string): Made[] {
    const made = (node: Node): Made[] =>
      innerOf(innerOf(this.typeOf(node))).flatMap((variant) => (variant.field?.(key) ? [{ node, variant }] : []))
    const values = this.#having.get(key) ?? this.tree.nodes.filter((node) => this.#mayHave(node, key)).flatMap(made)
    this.#having.set(key, values)
    return values
  }

  #mayHave(node: Node, key: string): boolean {
    if (this.tree.isCarried(node)) return true
    if (node.type !== 'ObjectExpression') return this.tree.calledGlobal(node).startsWith('tools.')
    if (this.tree.calledGlobal(this.tree.parent(node)).startsWith('tools.')) return false
    return node.properties.some((property) => property.type !== 'SpreadElement' && keyOf(property) === key)
  }
}
