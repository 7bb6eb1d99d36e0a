// Finds the variables that a program leaves to later programs, and those that it needs from earlier ones.
import type { Function as FunctionNode, Identifier, Node } from '@babel/types'
import type { FunctionSource, Mention, ProgramNames } from '../../seams/variables.ts'
import { globalNames } from '../check/globals.ts'
import { isFunction, uncast } from '../check/syntax.ts'
import { Tree, type Variable } from '../check/tree.ts'
import { type Shaped, shapeProgram } from '../shape/index.ts'
import { endOf, startOf } from '../shape/tree.ts'

/** Globals whose value differs from one program to the next. */
const PER_PROGRAM = new Set(['texts'])

/** A name like a global is never carried. Names that begin with `__` belong to dsh and to the compiler. */
const canLast = (name: string): boolean => !globalNames.has(name) && !name.startsWith('__')

const mentionOf = ({ name, loc }: Identifier): Mention => ({ name, line: loc?.start.line ?? 1 })

const contains = (outer: Node, inner: Node): boolean => startOf(outer) <= startOf(inner) && endOf(inner) <= endOf(outer)

/** The top level of one program. */
export class TopLevel {
  readonly statements: Node[]
  readonly #tree: Tree
  /** The function that the program was wrapped in. */
  readonly #wrapper: FunctionNode
  readonly #variables: Set<Variable>

  constructor(shaped: Shaped) {
    const tree = new Tree(shaped)
    this.#tree = tree
    this.#wrapper = tree.nodes.find(isFunction) as FunctionNode
    this.statements = this.#wrapper.body.type === 'BlockStatement' ? this.#wrapper.body.body : []
    this.#variables = new Set([...tree.variablesOf(this.#wrapper), ...tree.variablesOf(this.#wrapper.body)])
  }

  names(): ProgramNames {
    const free = [...this.#tree.free].filter(({ name }) => canLast(name))
    const uses = new Map<string, Identifier[]>()
    for (const use of free) uses.get(use.name)?.push(use) ?? uses.set(use.name, [use])
    return {
      declared: [...new Set(this.#lasting().map(({ declarations }) => declarations[0].name))],
      assigned: [...new Set(free.filter((use) => this.#isAssigned(use)).map(({ name }) => name))],
      free: [...uses.values()].map((all) => ({
        ...mentionOf(all[0] as Identifier),
        optional: all.every((use) => this.#isAssigned(use)) || all.some((use) => this.#isProbed(use)),
      })),
      premature: this.#lasting().flatMap((variable) => this.#prematureUses(variable).map(mentionOf)),
    }
  }

  /** The lasting variables, by the statement that declares them. One that is declared inside a block is left out. */
  declarations(): Map<Node, { name: string; isFunction: boolean }[]> {
    const byStatement = new Map<Node, { name: string; isFunction: boolean }[]>()
    for (const variable of this.#lasting()) {
      const statement = this.#statementDeclaring(variable)
      if (!statement) continue
      const declared = { name: variable.declarations[0].name, isFunction: this.#functionOf(variable) !== undefined }
      byStatement.set(statement, [...(byStatement.get(statement) ?? []), declared])
    }
    return byStatement
  }

  /** The functions that can be made again from their text. `problem` says why one would not work in another program. */
  functions(): (FunctionSource & { problem?: string })[] {
    return this.#lasting().flatMap((variable) => {
      const node = this.#functionOf(variable)
      if (!node) return []
      const own = [...this.#variables].flatMap(({ reads, writes }) => [...reads, ...writes])
      const ownUses = own.filter((use) => contains(node, use)).map(({ name }) => name)
      const freeUses = [...this.#tree.free].filter((use) => contains(node, use)).map(({ name }) => name)
      const local = ownUses.find((name) => !canLast(name)) ?? freeUses.find((name) => PER_PROGRAM.has(name))
      return {
        name: variable.declarations[0].name,
        source: this.#tree.text(node),
        uses: [...new Set([...ownUses, ...freeUses])].filter(canLast),
        async: node.async === true && !node.generator,
        returns: this.#toolReturnedBy(node),
        problem: local && `a function that uses the \`${local}\` of its own program`,
      }
    })
  }

  /** The tool that a helper such as `(command) => tools.bash({ command })` stands for. */
  #toolReturnedBy(fn: FunctionNode): string | undefined {
    const { body } = fn
    const tree = this.#tree
    let value: Node | null | undefined = body
    if (body.type === 'BlockStatement') {
      const last = body.body.at(-1)
      const returns = tree.nodes.filter((node) => node.type === 'ReturnStatement' && contains(body, node))
      value = last?.type === 'ReturnStatement' && returns.length === 1 ? last.argument : undefined
    }
    if (value?.type === 'AwaitExpression') value = value.argument
    const called = fn.generator || value?.type !== 'CallExpression' ? '' : tree.calledGlobal(value)
    return /^tools\.(\w+(?:\.\w+)?)$/.exec(called)?.[1]
  }

  #lasting(): Variable[] {
    return [...this.#variables].filter(({ declarations }) => canLast(declarations[0].name))
  }

  #statementDeclaring({ declarations }: Variable): Node | undefined {
    const tree = this.#tree
    const owner = tree.parent(tree.patternRoot(declarations[0])) as Node
    const statement = owner.type === 'VariableDeclarator' ? (tree.parent(owner) as Node) : owner
    return tree.parent(statement) === this.#wrapper.body ? statement : undefined
  }

  /** The function that a variable is declared as, unless the variable is ever given another value. */
  #functionOf(variable: Variable): FunctionNode | undefined {
    const [name] = variable.declarations
    if (!this.#tree.constant(name) || !this.#statementDeclaring(variable)) return undefined
    const node = uncast(this.#tree.initializer(name) ?? (this.#tree.parent(name) as Node))
    return isFunction(node) ? node : undefined
  }

  #prematureUses(variable: Variable): Identifier[] {
    const statement = this.#statementDeclaring(variable)
    if (statement?.type !== 'VariableDeclaration' || statement.kind === 'var') return []
    const [name] = variable.declarations
    const declarator = this.#tree.parent(this.#tree.patternRoot(name)) as Node
    const initializer = declarator.type === 'VariableDeclarator' ? declarator.init : undefined
    const runsLater = (node: Node): boolean => isFunction(node) || node.type === 'ClassBody'
    return variable.reads.filter(
      (read) =>
        (startOf(read) < startOf(declarator) || (initializer && contains(initializer, read))) &&
        this.#tree.closest(read, runsLater) === this.#wrapper,
    )
  }

  /** Whether this use replaces the value without reading it. */
  #isAssigned(use: Identifier): boolean {
    if (!this.#tree.isWritten(use)) return false
    const user = this.#tree.parent(this.#tree.patternRoot(use)) as Node
    return user.type === 'AssignmentExpression' ? user.operator === '=' : user.type.startsWith('For')
  }

  #isProbed(use: Identifier): boolean {
    const [user] = this.#tree.user(use)
    return user?.type === 'UnaryExpression' && user.operator === 'typeof'
  }
}

const analysed = new WeakMap<Shaped, TopLevel>()

export function topLevelOf(shaped: Shaped): TopLevel {
  const topLevel = analysed.get(shaped) ?? new TopLevel(shaped)
  analysed.set(shaped, topLevel)
  return topLevel
}

export function namesOf(code: string): ProgramNames {
  const shaped = shapeProgram(code)
  try {
    if (!('error' in shaped)) return topLevelOf(shaped).names()
  } catch (error) {
    // A program that is nested too deeply to follow runs without variables. The check says that it could not follow it.
    if (!(error instanceof RangeError)) throw error
  }
  return { declared: [], assigned: [], free: [], premature: [] }
}
