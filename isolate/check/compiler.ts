import type { ChildProcess } from 'node:child_process'
import type { Node } from '@babel/types'
import { SyntaxKind, type Node as TsNode } from 'typescript/ast'
import { createFileSystemLayer } from 'typescript/fs'
import { API, type Project, type Snapshot } from 'typescript/sync'
import { endOf, startOf } from '../shape/tree.ts'
import { Converter, SDK_FILE } from './convert.ts'
import type { TypeOf } from './evidence.ts'
import { globals } from './globals.ts'
import { REWRITE_DECLARATIONS, type Rewrite } from './rewrite.ts'
import { isCast } from './syntax.ts'
import { type Type, UNKNOWN } from './value.ts'

const CONFIG_FILE = '/dsh/tsconfig.json'
const GLOBALS_FILE = '/dsh/globals.d.ts'
const PROGRAM_FILE = '/dsh/program.ts'

const config = {
  compilerOptions: {
    strict: true,
    noUncheckedIndexedAccess: true,
    exactOptionalPropertyTypes: true,
    target: 'es2023',
    lib: ['es2023'],
    types: [],
  },
  files: [GLOBALS_FILE, SDK_FILE, PROGRAM_FILE],
}

/** TypeScript's process, with one project in memory. Every call blocks this thread. */
export class Compiler {
  readonly #api = new API({ cwd: '/' })
  #snapshot: Snapshot | undefined

  /** The API has no public way to its process, which must be killed if it hangs. */
  get process(): ChildProcess {
    return (this.#api as unknown as { client: { channel: { child: ChildProcess } } }).client.channel.child
  }

  declare(declarations: string): void {
    this.#write(SDK_FILE, declarations)
  }

  /** The result is good until the next call. The types of `likely` are fetched in one round trip. */
  infer(rewrite: Rewrite, likely: Node[]): TypeOf {
    const { program, checker } = this.#write(PROGRAM_FILE, rewrite.text)
    const byStart = indexByStart(program.getSourceFile(PROGRAM_FILE) as TsNode)
    const converter = new Converter(checker)
    const twins = likely.flatMap((node) => findTwin(node, rewrite, byStart) ?? [])
    const fetched = new Map(checker.getTypeAtLocation(twins).map((type, index) => [twins[index], type]))
    const known = new Map<Node, Type>()
    return function typeOf(node: Node): Type {
      if (rewrite.untyped.has(node)) return UNKNOWN
      if (isCast(node)) return typeOf(node.expression)
      if (!known.has(node)) {
        const twin = findTwin(node, rewrite, byStart)
        known.set(node, twin ? converter.convert(fetched.get(twin) ?? checker.getTypeAtLocation(twin)) : UNKNOWN)
      }
      return known.get(node) as Type
    }
  }

  #write(path: string, text: string): Project {
    const old = this.#snapshot
    if (old) {
      this.#snapshot = old.update({ fileSystem: createFileSystemLayer([[path, text]]), ensurePrograms: true })
      old.dispose()
    } else {
      const files = new Map([
        [CONFIG_FILE, JSON.stringify(config)],
        [GLOBALS_FILE, globals + REWRITE_DECLARATIONS],
        [SDK_FILE, ''],
        [PROGRAM_FILE, ''],
      ]).set(path, text)
      this.#snapshot = this.#api.createSnapshot({
        openProjects: [CONFIG_FILE],
        fileSystem: createFileSystemLayer([...files]),
      })
    }
    return this.#snapshot.getProjects()[0] as Project
  }
}

/** Nodes that start at one place are listed from the outside in. */
function indexByStart(file: TsNode): Map<number, TsNode[]> {
  const byStart = new Map<number, TsNode[]>()
  const stack = [file]
  for (let node = stack.pop(); node; node = stack.pop()) {
    const start = node.getStart()
    const others = byStart.get(start)
    if (others) others.push(node)
    else byStart.set(start, [node])
    node.forEachChild((child) => void stack.push(child))
  }
  return byStart
}

/** TypeScript's node for one of Babel's. */
function findTwin(node: Node, rewrite: Rewrite, byStart: Map<number, TsNode[]>): TsNode | undefined {
  const [firstStart, lastStart] = rewrite.locate(startOf(node))
  const [firstEnd, lastEnd] = rewrite.locate(endOf(node))
  // Babel counts a pattern's annotation as part of it, so their ends differ.
  const matches = node.type.endsWith('Pattern')
    ? ({ kind }: TsNode) => kind === SyntaxKind.ObjectBindingPattern || kind === SyntaxKind.ArrayBindingPattern
    : ({ end }: TsNode) => end >= firstEnd && end <= lastEnd
  for (let start = lastStart; start >= firstStart; start--) {
    const twin = byStart.get(start)?.findLast(matches)
    if (twin) return twin
  }
  return undefined
}
