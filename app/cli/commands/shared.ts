import { once } from 'node:events'
import { createReadStream, fstatSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import { readAtMost } from '../../../base/bounded.ts'
import { DshError, messageOf } from '../../../kernel/index.ts'
import type { Settings } from '../../../presets/configure.ts'
import { type OpenOptions, openSession } from '../../../presets/open-session.ts'
import { releaseSandboxesOnSignal } from '../../../presets/remote.ts'
import { type StartOptions, start } from '../../../presets/start.ts'
import type { Harness } from '../../../seams/harness.ts'
import type { Sessions } from '../../../seams/session.ts'
import type { SessionController } from '../../../session/controller.ts'
import { warn } from '../../render/style.ts'
import { limitHeapGrowth } from '../memory.ts'

const maxInputMb = 64

export interface Flags extends Settings {
  json?: boolean
  result?: boolean
  attach?: string[]
  dumpConfig?: boolean
  resume?: string | true
  continue?: boolean
}

/** Runs `work` on a harness that is gone again by the time this resolves. It has no session, so no E2B sandbox. */
export async function withHarness<Result>(
  options: Omit<StartOptions, 'onWarning'>,
  work: (harness: Harness) => Result | Promise<Result>,
): Promise<Result> {
  const harness = await start({ inspectOnly: true, ...options, onWarning: warn })
  limitHeapGrowth(harness.ctx)
  try {
    return await work(harness)
  } finally {
    await harness.dispose()
  }
}

/** Runs `work` on a session that is closed again by the time this resolves. */
export async function withSession<Result>(
  options: Omit<OpenOptions, 'onWarning'>,
  work: (session: SessionController) => Promise<Result>,
): Promise<Result> {
  releaseSandboxesOnSignal()
  const session = await openSession({ ...options, onWarning: warn })
  limitHeapGrowth(session.harness.ctx)
  try {
    return await work(session)
  } finally {
    await session.close()
  }
}

/** The session that `--resume` or `--continue` names, if either is given. */
export function storedSession({ resume, continue: conversation }: Flags): OpenOptions['stored'] {
  if (resume === undefined && !conversation) return undefined
  return { prefix: typeof resume === 'string' ? resume : undefined, conversation }
}

/** For a command that only reads logs. */
export function withLogs<Result>(
  flags: Flags,
  work: (sessions: Sessions, harness: Harness) => Result | Promise<Result>,
  rows: string[] = [],
): Promise<Result> {
  return withHarness({ ...flags, only: ['secrets', 'sessions', ...rows] }, (harness) =>
    work(harness.service('sessions'), harness),
  )
}

export function noteEngine({ ctx }: Harness, say: (message: string) => void = warn): void {
  const reason = ctx.get('codeRuntime')?.fallbackReason
  if (reason) say(`Programs run in QuickJS, which is slower. ${reason}`)
}

/**
 * Aborts on Ctrl-C or a request to terminate. Ctrl-C cancels the work, while a request to terminate suspends it first.
 * A second signal exits at once.
 */
export function interruption(work?: { suspend(): void }): AbortSignal {
  const stop = new AbortController()
  const interrupt = (name: NodeJS.Signals): void => {
    if (stop.signal.aborted) process.exit(130)
    if (name !== 'SIGINT') work?.suspend()
    stop.abort()
  }
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(name, () => interrupt(name))
  return stop.signal
}

/** `-` is stdin. */
export async function readInput(file: string): Promise<string> {
  try {
    const { bytes, whole } = await readAtMost(
      file === '-' ? process.stdin : createReadStream(file),
      maxInputMb * 2 ** 20,
    )
    if (!whole) throw new Error(`it is longer than ${maxInputMb} MB. Put the data in a file that dsh can search.`)
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes)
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
