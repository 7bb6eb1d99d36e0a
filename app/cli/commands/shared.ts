import { once } from 'node:events'
import { fstatSync, readFileSync } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { setTimeout } from 'node:timers/promises'
import { DshError, messageOf } from '../../../kernel/index.ts'
import { environmentOf, type Settings } from '../../../presets/configure.ts'
import { type Harness, type StartOptions, start } from '../../../presets/start.ts'
import type { Agent } from '../../../seams/agent.ts'
import type { SessionHeader, Sessions } from '../../../seams/session.ts'
import { warn } from '../../render/style.ts'
import { limitHeapGrowth } from '../memory.ts'

export interface Flags extends Settings {
  json?: boolean
  attach?: string[]
  dumpConfig?: boolean
  resume?: string | true
  continue?: boolean
}

/** Runs `work` on a harness that is gone again by the time this resolves. */
export async function withHarness<Result>(
  options: Omit<StartOptions, 'onWarning'>,
  work: (harness: Harness) => Result | Promise<Result>,
): Promise<Result> {
  const harness = await start({ ...options, onWarning: warn })
  limitHeapGrowth(harness.ctx)
  try {
    return await work(harness)
  } finally {
    await harness.dispose()
  }
}

/** The same with an agent, on a new session or the one given. What `onStarted` begins runs while a long log is read. */
export function withAgent<Result>(
  options: Omit<StartOptions, 'onWarning'> & { onStarted?(harness: Harness): void },
  id: string | undefined,
  work: (agent: Agent, harness: Harness) => Promise<Result>,
): Promise<Result> {
  return withHarness(options, async (harness) => {
    const sessions = harness.service('sessions')
    options.onStarted?.(harness)
    const agent = await harness.service('agents').create(id === undefined ? sessions.create() : sessions.open(id))
    return work(agent, harness).finally(agent.dispose)
  })
}

export function withSessions<Result>(
  flags: Flags,
  work: (sessions: Sessions, harness: Harness) => Result | Promise<Result>,
  rows: string[] = [],
): Promise<Result> {
  return withHarness({ ...flags, only: ['secrets', 'sessions', ...rows] }, (harness) =>
    work(harness.service('sessions'), harness),
  )
}

/** A session goes on in its own workspace and preset. Its mode is not carried over: rights come from the flags. */
export function continuing(flags: Flags, header: SessionHeader): Flags {
  const { preset = header.preset, dryRun } = flags
  return { ...flags, ...workspaceOf(flags, header), preset, dryRun: dryRun || header.dryRun }
}

/** Where a session works. A `--remote` that names another place is refused. */
export function workspaceOf(flags: Flags, { id, cwd, remote }: SessionHeader): Pick<Flags, 'cwd' | 'remote'> {
  if (flags.remote === undefined || environmentOf(flags).remote === remote) return { cwd, remote }
  throw new DshError('usage', `Session ${id} works in ${remote ?? cwd}, not in ${flags.remote}. Leave out --remote.`)
}

export function noteEngine({ ctx }: Harness, say: (message: string) => void = warn): void {
  const reason = ctx.get('codeRuntime')?.fallbackReason
  if (reason) say(`Programs run in QuickJS, which is slower. ${reason}`)
}

/** Aborts on Ctrl-C or a request to terminate. A second Ctrl-C exits at once. */
export function interruption(): AbortSignal {
  const stop = new AbortController()
  const interrupt = (): void => (stop.signal.aborted ? process.exit(130) : stop.abort())
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, interrupt)
  return stop.signal
}

/** `-` is stdin. */
export async function readInput(file: string): Promise<string> {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(
      file === '-' ? await buffer(process.stdin) : readFileSync(file),
    )
  } catch (error) {
    throw new DshError('usage', `Cannot read ${file === '-' ? 'the input' : file}: ${messageOf(error)}`)
  }
}

/** What is piped in. A parent process often leaves a socket open that it never writes to, so that gets only a moment. */
export async function pipedInput(required: boolean): Promise<string> {
  const stat = fstatSync(0)
  if (stat.isCharacterDevice()) return ''
  if (stat.isSocket() && !required && !(await Promise.race([once(process.stdin, 'readable'), setTimeout(40)]))) {
    process.stdin.destroy()
    return ''
  }
  const hint = globalThis.setTimeout(
    warn,
    3000,
    'Waiting for the end of the piped input. If there is none, add < /dev/null.',
  )
  return readInput('-').finally(() => clearTimeout(hint))
}
