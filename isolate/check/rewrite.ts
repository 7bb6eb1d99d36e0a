import type { Node } from '@babel/types'
import { endOf, startOf, walk } from '../shape/tree.ts'
import type { Changes } from './changes.ts'
import { isReduce } from './flow.ts'
import { isCast, isFunction, isMember, keyOf, methodCall } from './syntax.ts'
import type { Tree, Variable } from './tree.ts'

/** With `value` on both members, a settled result keeps its type where the program does not look at `status`. */
export const REWRITE_DECLARATIONS = `declare function __untyped(value: unknown): any
interface PromiseRejectedResult { value: undefined }`

/** Their declared result is the receiver's type, whatever is added. */
const ADDS_ELEMENTS = /^(concat|with|toSpliced|fill)$/

interface Edit {
  offset: number
  removed: number
  text: string
}

/**
 * The program as TypeScript is shown it, in which every inferred type is a fact. What the program merely claims
 * (annotations, casts) is removed, and whatever may have changed is made `any`, which then spreads by itself.
 */
export class Rewrite {
  readonly text: string
  /** Nodes of which nothing is known, whatever TypeScript says of them. */
  readonly untyped = new Set<Node>()
  readonly #tree: Tree
  readonly #variables: Set<Variable>
  readonly #edits: Edit[] = []
  /** For each edit, by how much those before it have moved the text. */
  readonly #shifts = [0]
  readonly #anyAliases = new Set<string>()

  constructor(tree: Tree, changes: Changes) {
    this.#tree = tree
    this.#variables = new Set(changes.variables)
    for (const type of tree.types) {
      if (type.type === 'TSTypeAliasDeclaration' && this.#saysAny(type)) this.#anyAliases.add(type.id.name)
    }
    for (const type of tree.types) this.#eraseType(type)
    for (const node of tree.nodes) this.#distrust(node, changes)
    for (const name of tree.free) if (changes.globals.has(name.name) && !tree.isWritten(name)) this.#untype(name)
    for (const variable of tree.variables) {
      if (this.#variables.has(variable)) for (const read of variable.reads) this.#untype(read)
      else this.#followAssignments(variable)
    }
    this.text = this.#apply()
  }

  /** Where an offset of the program lies in `text`: before and after all that was inserted there. */
  locate(offset: number): [first: number, last: number] {
    return [offset + this.#shiftBefore(offset), offset + this.#shiftBefore(offset + 1)]
  }

  #shiftBefore(offset: number): number {
    let low = 0
    let high = this.#edits.length
    while (low < high) {
      const middle = (low + high) >> 1
      if ((this.#edits[middle] as Edit).offset < offset) low = middle + 1
      else high = middle
    }
    return this.#shifts[low] as number
  }

  #saysAny(type: Node): boolean {
    let found = false
    walk(type, (node) => {
      const name = node.type === 'TSTypeReference' && node.typeName.type === 'Identifier' ? node.typeName.name : ''
      found ||= node.type === 'TSAnyKeyword' || this.#anyAliases.has(name)
    })
    return found
  }

  #eraseType(type: Node): void {
    const owner = this.#tree.parent(type) as Node
    if (isCast(owner)) this.#eraseCast(owner, type)
    else if (/^TSDeclare(Function|Method)$/.test(type.type)) this.#blank(startOf(type), endOf(type), ';')
    else if (type.type.startsWith('TSTypeParameter')) this.#blank(startOf(type), endOf(type))
    else if (type.type === 'TSTypeAnnotation') {
      this.#blank(startOf(type), endOf(type))
      if (!this.#saysAny(type)) return
      if (isFunction(owner)) this.#insert(startOf(type), owner.async ? ': Promise<any>' : ': any')
      else this.#untypeTarget(owner)
    }
  }

  #eraseCast(cast: Node & { expression: Node }, type: Node): void {
    const { source } = this.#tree
    if (this.#tree.text(type) === 'const') return
    if (this.#saysAny(type) && !this.#tree.isWritten(cast)) this.#untype(cast)
    if (cast.type === 'TSTypeAssertion') this.#blank(startOf(cast), source.indexOf('>', endOf(type)) + 1)
    else
      this.#blank(
        source.lastIndexOf(cast.type === 'TSAsExpression' ? 'as' : 'satisfies', startOf(type) - 2),
        endOf(cast),
      )
  }

  #distrust(node: Node, changes: Changes): void {
    const tree = this.#tree
    const method = methodCall(node)
    if (node.type === 'AssignmentPattern') this.#untype(node.right)
    else if (isMember(node)) {
      if (changes.mayHaveWritten(node.object, keyOf(node)) && !tree.isWritten(node)) this.#untype(node)
    } else if (node.type === 'ObjectProperty' && tree.parent(node)?.type === 'ObjectPattern') {
      if (changes.keys.has(keyOf(node) ?? '')) this.#untypeTarget(node.value)
    } else if (method && isReduce(method.name)) {
      // An accumulator is typed by its first value alone.
      const [callback] = method.args
      if (isFunction(callback) && callback.params[0]) this.#untypeTarget(callback.params[0])
      this.#untype(node)
    } else if (method && ADDS_ELEMENTS.test(method.name) && !tree.calledGlobal(node).startsWith('tools.')) {
      this.#untype(node)
    }
  }

  /** TypeScript follows assignments only to a variable declared without a value: `let a, _ = a = 1`. */
  #followAssignments({ declarations: [name], writes }: Variable): void {
    const declarator = this.#tree.parent(name)
    if (writes.length > 0 && declarator?.type === 'VariableDeclarator' && declarator.init) {
      this.#insert(startOf(name) + name.name.length, `, __first = ${name.name}`)
    }
  }

  #untypeTarget(target: Node): void {
    walk(target, (node) => {
      const variable = this.#tree.variable(node)
      if (variable?.declarations[0] === node) this.#variables.add(variable)
      if (node.type.endsWith('Pattern')) this.untyped.add(node)
    })
  }

  #untype(node: Node): void {
    if (this.untyped.has(node)) return
    this.untyped.add(node)
    const parent = this.#tree.parent(node)
    const key = parent?.type === 'ObjectProperty' && parent.shorthand ? `${this.#tree.text(node)}: ` : ''
    const [open, close] = parent?.type === 'NewExpression' || node.type === 'SequenceExpression' ? ['(', ')'] : ['', '']
    this.#insert(startOf(node), `${key}${open} __untyped(`)
    this.#insert(endOf(node), `)${close}`)
  }

  #insert(offset: number, text: string): void {
    this.#edits.push({ offset, removed: 0, text })
  }

  #blank(start: number, end: number, text = ''): void {
    this.#edits.push({ offset: start, removed: end - start, text: text.padEnd(end - start) })
  }

  #apply(): string {
    let text = ''
    let done = 0
    for (const edit of this.#edits.sort((a, b) => a.offset - b.offset || a.removed - b.removed)) {
      text += this.#tree.source.slice(done, edit.offset) + edit.text
      done = edit.offset + edit.removed
      this.#shifts.push(text.length - done)
    }
    return text + this.#tree.source.slice(done)
  }
}
