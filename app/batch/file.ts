// Reads a batch file. Every fault that can be found without running anything is reported with its line.
import { realpathSync, statSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { isMap, isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml'
import { z } from 'zod'
import { describeIssues, zodKeysAt } from '../../base/issues.ts'
import { isObject } from '../../base/json.ts'
import { statIfReachable } from '../../base/stat.ts'
import { readUserText } from '../../base/user-files.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { Task } from './task.ts'
import { parseWorkspace } from './workspaces.ts'

const maxFileMb = 32
const shownFaults = 10

const text = z.string().regex(/\S/, 'must not be empty')
const commands = z.union([text, z.array(text).min(1)], 'expected a command, or a list of commands')
/** A task switches a default off with `null`. */
const steps = { program: text.nullish(), prompt: text.nullish(), check: commands.nullish() }
const name = text.regex(/^\P{Cc}{1,200}$/u, 'must be one line of at most 200 characters')
const fileSchema = z.strictObject({
  ...steps,
  tasks: z.array(z.strictObject({ name, workspace: text, ...steps })).min(1),
})

type Path = PropertyKey[]
type Fault = [at: Path, message: string]

export interface FileChecks {
  /** Whether the folder of the task with this name must be on this machine. */
  needsFolder(name: string): boolean
  /** Gives the syntax error of a program, if it has one. */
  syntaxError(code: string): Promise<{ message: string; line?: number } | undefined>
}

export async function readBatchFile(file: string, checks: FileChecks): Promise<Task[]> {
  const { value, lineOf } = parseYaml(file)
  function refuse(faults: Fault[]): never {
    const lines = [...new Set(faults.map(([at, message]) => `${file}, line ${lineOf(at)}: ${message}`))]
    const more = lines.length > shownFaults ? [`There are ${lines.length - shownFaults} more faults.`] : []
    throw new DshError('config-invalid', [...lines.slice(0, shownFaults), ...more].join('\n'))
  }
  const parsed = fileSchema.safeParse(withoutAnchorKeys(value))
  if (!parsed.success) refuse(parsed.error.issues.map(faultOf))

  const folder = dirname(realpathSync(file))
  const programs = new Map<string, Promise<string>>()
  const faults: Fault[] = []
  const tasks: Task[] = []
  const folders = new Map<string, Path>()
  const requireUnique = uniquenessCheck(lineOf, faults)
  for (const [index, own] of parsed.data.tasks.entries()) {
    const { name, program, prompt, check } = { ...parsed.data, ...own }
    let at: Path = ['tasks', index]
    try {
      if (!program && !prompt)
        throw new Error(`Task ${name} needs a prompt or a program, here or at the top of the file.`)
      at = ['tasks', index, 'workspace']
      const workspace = parseWorkspace(own.workspace, folder, checks.needsFolder(name))
      requireUnique(['tasks', index, 'name'], `The name ${name}`)
      // Each task gets a clone or a cloud sandbox of its own, so those addresses may be used twice.
      if (workspace.kind === 'folder') requireUnique(at, `The workspace ${workspace.path}`)
      if (workspace.kind === 'folder') folders.set(workspace.path, at)
      if (workspace.kind === 'remote' && workspace.url.startsWith('ssh:'))
        requireUnique(at, `The workspace ${workspace.url}`)
      at = own.program ? ['tasks', index, 'program'] : ['program']
      if (program && !programs.has(program)) programs.set(program, readProgram(program, folder, checks))
      const code = program ? await programs.get(program) : undefined
      tasks.push({ name, workspace, program: code, prompt: prompt ?? undefined, check: scriptOf(check) })
    } catch (error) {
      faults.push([at, messageOf(error)])
    }
  }
  faults.push(...nestingFaults(folders, lineOf))
  return faults.length > 0 ? refuse(faults) : tasks
}

/** As in a Compose file, a key that begins with `x-` only holds an anchor for the tasks to use. */
function withoutAnchorKeys(value: unknown): unknown {
  return isObject(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => !key.startsWith('x-'))) : value
}

/** One script for the shell. `set -e` lets a command that begins with `!` fail, which is why a list is offered. */
function scriptOf(check: string | string[] | null | undefined): string | undefined {
  if (Array.isArray(check))
    return check.map((command) => `( ${scriptOf(command)}\n); status=$?; [ $status = 0 ] || exit $status`).join('\n')
  return check?.trim().includes('\n') ? `set -e\n${check}` : check?.trim()
}

/** The outer task would take the inner one's changes for its own. */
function nestingFaults(folders: Map<string, Path>, lineOf: (at: Path) => number): Fault[] {
  return [...folders].flatMap(([path, at]): Fault[] => {
    for (let inner = path; inner !== dirname(inner); inner = dirname(inner)) {
      const outer = folders.get(dirname(inner))
      if (outer)
        return [[at, `The workspace ${path} is inside that on line ${lineOf(outer)}. Each task needs its own.`]]
    }
    return []
  })
}

function parseYaml(file: string): { value: unknown; lineOf(at: Path): number } {
  const stat = statIfReachable(file)
  if (!stat?.isFile()) throw new DshError('usage', `There is no batch file at ${file}.`)
  if (stat.size > maxFileMb * 2 ** 20)
    throw new DshError('config-invalid', `${file} is larger than ${maxFileMb} MB. Split the batch.`)
  const lineCounter = new LineCounter()
  const document = parseDocument(readUserText(file), { lineCounter, merge: true, prettyErrors: false })
  const [error] = document.errors
  if (error) {
    const { line } = lineCounter.linePos(error.pos[0])
    throw new DshError('config-invalid', `${file}, line ${line}: This is not valid YAML. ${error.message}`)
  }
  // Every value here is text, so `007` and `true` stay as they were typed.
  visit(document, {
    Value(_, node) {
      if (node.tag?.startsWith('!')) {
        const { line } = lineCounter.linePos(node.range?.[0] ?? 0)
        const problem = 'YAML would drop the ! at the start of this value. Put the whole value in quotes.'
        throw new DshError('config-invalid', `${file}, line ${line}: ${problem}`)
      }
      if (isScalar(node) && ['number', 'boolean'].includes(typeof node.value)) node.value = node.source
    },
  })
  /** The line of a key or an item, or else that of the nearest part that holds it. */
  function lineOf(at: Path): number {
    if (at.length === 0) return 1
    const parent = document.getIn(at.slice(0, -1), true)
    const pair = isMap(parent) && parent.items.find(({ key }) => isScalar(key) && String(key.value) === at.at(-1))
    const node = pair ? pair.key : document.getIn(at, true)
    return isNode(node) && node.range ? lineCounter.linePos(node.range[0]).line : lineOf(at.slice(0, -1))
  }
  try {
    // One prompt may serve thousands of tasks through an alias. Only a few levels of the value are ever walked.
    return { value: document.toJS({ maxAliasCount: -1 }) ?? {}, lineOf }
  } catch (error) {
    throw new DshError('config-invalid', `${file} is not valid YAML: ${messageOf(error)}`)
  }
}

function faultOf(issue: z.core.$ZodIssue): Fault {
  const at = issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path
  return [at, describeIssues([issue], (path) => zodKeysAt(fileSchema, path))]
}

/** Gives a function that adds a fault when it is told of the same subject for a second time. */
function uniquenessCheck(lineOf: (at: Path) => number, faults: Fault[]): (at: Path, subject: string) => void {
  const seen = new Map<string, Path>()
  return (at, subject) => {
    const first = seen.get(subject)
    if (first) faults.push([at, `${subject} is used on line ${lineOf(first)} too. Each task needs its own.`])
    else seen.set(subject, at)
  }
}

/** `given` is a file, or else the code itself. A slip in a file's name must not be taken for code. */
async function readProgram(given: string, folder: string, { syntaxError }: FileChecks): Promise<string> {
  const path = resolve(folder, given)
  const isFile = /^([^\s(]+|[^\n(]+\.[cm]?[jt]s)$/.test(given) || statIfReachable(path)?.isFile()
  if (isFile && !statSync(path, { throwIfNoEntry: false })?.isFile()) throw new Error(`There is no program at ${path}.`)
  const code = isFile ? readUserText(path) : given
  const error = await syntaxError(code)
  if (!error) return code
  throw new Error(
    `${isFile ? given : 'The program'} has a syntax error on its line ${error.line ?? 1}. ${error.message}`,
  )
}
