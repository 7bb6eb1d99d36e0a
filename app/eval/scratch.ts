import { cp, mkdir, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { DshError } from '../../kernel/index.ts'
import { environmentOf } from '../../presets/configure.ts'
import type { Harness } from '../../seams/harness.ts'
import { withHarness } from '../cli/commands/shared.ts'
import type { Options } from './attempt.ts'
import type { Task } from './suite.ts'

const setupSeconds = 600

interface Script {
  text: string
  env: Record<string, string>
  input?: string
  seconds: number
}

/** What a task's set-up, servers and check are told. */
export function variablesOf(task: Task, scratch: string, home: string): Record<string, string> {
  return {
    ...(task.workspace && { DSH_ORIGINAL: task.workspace }),
    DSH_SUITE: task.folder,
    DSH_STATE: join(scratch, 'state'),
    DSH_CACHE: process.env.DSH_EVAL_CACHE || join(home, 'eval-cache'),
  }
}

/** Fills an empty folder with what a run of the task needs, and gives the options for that run. */
export async function prepare(
  task: Task,
  scratch: string,
  given: Options,
  skip: string[],
  signal: AbortSignal,
): Promise<Options> {
  const cwd = join(scratch, 'work')
  await copyWorkspace(task, cwd, skip)
  await mkdir(join(scratch, 'state'))
  const options = { ...given, cwd }
  const env = variablesOf(task, scratch, environmentOf(options).home)
  if (task.setup) {
    const script = { text: task.setup, env, seconds: setupSeconds }
    const only = ['secrets', 'subprocess']
    const ended = await withHarness({ ...options, only }, (harness) => runScript(script, harness, signal))
    const how = ended.exitCode === 'late' ? `took longer than ${setupSeconds} s` : 'failed'
    if (ended.exitCode !== 0) throw new DshError('setup-failed', `Its set-up ${how}. ${ended.output}`.trim())
  }
  if (!task.mcpServers) return options
  const servers = join(scratch, 'mcp.json')
  const filled = (_: string, value: unknown): unknown =>
    typeof value === 'string' ? value.replace(/\$\{(DSH_\w+)\}/g, (whole, name) => env[name] ?? whole) : value
  await writeFile(servers, JSON.stringify({ mcpServers: task.mcpServers }, filled))
  // Nobody approves calls in a run, so those to the task's own servers are allowed beforehand.
  const rules = join(scratch, 'rules.yaml')
  const allow = Object.keys(task.mcpServers).map((server) => ({ tool: `${server}.*` }))
  await writeFile(rules, JSON.stringify({ policy: { config: { allow } }, mcp: { config: { waitMs: 60_000 } } }))
  return { ...options, mcpConfig: [...(given.mcpConfig ?? []), servers], patch: [rules, ...(given.patch ?? [])] }
}

async function copyWorkspace({ workspace, files }: Task, cwd: string, skip: string[]): Promise<void> {
  // Without verbatimSymlinks, a relative link would be made to point back into the original.
  if (workspace)
    await cp(workspace, cwd, { recursive: true, verbatimSymlinks: true, filter: (path) => !skip.includes(path) })
  else await mkdir(cwd)
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(cwd, name)), { recursive: true })
    await rm(join(cwd, name), { force: true })
    await writeFile(join(cwd, name), content)
  }
}

/** Runs a script of the suite in the workspace, outside the sandbox. Gives the end of its output. */
export async function runScript(
  { text, env, input, seconds }: Script,
  harness: Harness,
  signal: AbortSignal,
): Promise<{ exitCode: number | string | null; output: string }> {
  const { cwd } = harness.environment
  const child = await harness.service('subprocess').spawn({ argv: ['sh', '-ec', text], cwd, env, stdin: true })
  let output = ''
  const drained = [child.stdout, child.stderr].map((stream) => {
    stream.setEncoding('utf8').on('data', (piece) => {
      output = (output + piece).slice(-1000)
    })
    return new Promise((closed) => stream.on('close', closed))
  })
  child.stdin?.end(input)
  const late = sleep(seconds * 1000, 'late', { signal, ref: false })
  const exitCode = await Promise.race([child.exited, late]).finally(child.kill)
  if (exitCode !== 0) await Promise.race([Promise.all(drained), sleep(200)])
  return { exitCode, output }
}
