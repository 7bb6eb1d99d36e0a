import { createHash } from 'node:crypto'
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync } from 'node:fs'
import { dirname, isAbsolute, join, resolve } from 'node:path'
import { z } from 'zod'
import { isFolder } from '../../base/stat.ts'
import { parseWith, readYamlFile } from '../../base/user-files.ts'
import { DshError } from '../../kernel/index.ts'
import { digestOf } from '../batch/task.ts'

const text = z.string().regex(/\S/, 'must not be empty')

const step = z
  .strictObject({
    saw: z.array(text).default([]),
    code: text.optional(),
    description: text.default('Do the next step'),
    texts: z.array(z.string()).optional(),
    calls: z.array(z.record(z.string(), z.record(z.string(), z.json()))).optional(),
    answer: text.optional(),
  })
  .refine(
    ({ code, calls, answer }) => [code, calls, answer].filter(Boolean).length === 1,
    'a step needs exactly one of code, calls and answer',
  )

/** A last step that is a program gives the answer with `finish`. */
const script = z
  .array(step)
  .refine(
    (steps) => steps.length > 0 && !steps.at(-1)?.calls && !steps.slice(0, -1).some(({ answer }) => answer),
    'the last step, and no other, must be an answer, unless it is a program that calls finish',
  )

const task = z.strictObject({
  name: z.string().regex(/^[^\p{C}]{1,80}$/u, 'must be one line of at most 80 characters'),
  prompt: text,
  family: text.optional(),
  workspace: text.optional(),
  files: z.record(z.string(), z.string()).default({}),
  setup: text.optional(),
  mcpServers: z.record(z.string(), z.record(z.string(), z.json())).optional(),
  check: text,
  checkSeconds: z.number().positive().max(86_400).default(60),
  sequential: z.boolean().default(false),
  scripted: z.record(z.string(), script).default({}),
})

const suite = z.strictObject({ workspace: text.optional(), family: text.optional(), tasks: z.array(task).min(1) })

export type Step = z.infer<typeof step>

export interface Task extends z.infer<typeof task> {
  /** The real path. Without one, the task starts from an empty folder. */
  workspace?: string
  /** The folder of the task's file. */
  folder: string
  /** Changes with the task, and with anything in its workspace. */
  digest: string
}

/** A suite is a YAML file, or a folder of them. `skip` are paths that are no part of any workspace. */
export async function readSuite(path: string, skip: string[]): Promise<Task[]> {
  const names = isFolder(path) ? readdirSync(path).filter((name) => /\.ya?ml$/.test(name)) : undefined
  if (!existsSync(path) || names?.length === 0)
    throw new DshError('usage', `There is no suite at ${path}. Name a YAML file of tasks, or a folder of such files.`)
  const tasks: Task[] = []
  for (const file of names?.sort().map((name) => join(path, name)) ?? [path])
    tasks.push(...(await readTasks(file, skip)))
  const twice = tasks.find(({ name }, at) => tasks.findIndex((other) => other.name === name) < at)
  if (twice) throw new DshError('config-invalid', `${path}: two tasks are named ${twice.name}. Rename one.`)
  return tasks
}

async function readTasks(file: string, skip: string[]): Promise<Task[]> {
  const given = parseWith(suite, await readYamlFile(file), file)
  const folder = dirname(resolve(file))
  const digests = new Map<string, string>()
  return given.tasks.map((own) => {
    const task = { ...own, family: own.family ?? given.family }
    const fault = (why: string): DshError => new DshError('config-invalid', `${file}: task ${task.name} ${why}`)
    const named = task.workspace ?? given.workspace
    const outside = Object.keys(task.files).find((name) => isAbsolute(name) || name.split('/').includes('..'))
    if (outside) throw fault(`adds ${outside}, which is outside its workspace. Give a relative path without "..".`)
    if (named === undefined && (task.setup || task.mcpServers)) return { ...task, folder, digest: digestOf([task]) }
    if (named === undefined) throw fault('has no workspace. Name a folder, for the task or at the top of the file.')
    if (!isFolder(resolve(folder, named)))
      throw fault(`has the workspace ${resolve(folder, named)}, which is not a folder.`)
    const workspace = realpathSync(resolve(folder, named))
    const blocked = Object.keys(task.files).find((name) => !fitsFile(workspace, name))
    if (blocked !== undefined)
      throw fault(`adds ${blocked}, which cannot be a file: it is a folder, or lies under a file or a link.`)
    if (!digests.has(workspace)) digests.set(workspace, folderDigest(workspace, skip))
    return { ...task, workspace, folder, digest: digestOf([task, digests.get(workspace)]) }
  })
}

/** A link on the way could lead out of the scratch copy. */
function fitsFile(workspace: string, name: string): boolean {
  const parts = name.split('/')
  return parts.every((_, at) => {
    const stat = lstatSync(join(workspace, ...parts.slice(0, at + 1)), { throwIfNoEntry: false })
    return !stat || (at < parts.length - 1 ? stat.isDirectory() : !stat.isDirectory())
  })
}

function folderDigest(folder: string, skip: string[]): string {
  const parts = readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name)
    // git rewrites its index when it is merely asked for the status.
    if (entry.name === '.git' || skip.includes(path)) return []
    if (entry.isDirectory()) return `${entry.name}/${folderDigest(path, skip)}`
    if (entry.isSymbolicLink()) return `${entry.name}>${readlinkSync(path)}`
    return entry.isFile() ? `${entry.name}:${createHash('sha256').update(readFileSync(path)).digest('hex')}` : []
  })
  return digestOf(parts.sort())
}
