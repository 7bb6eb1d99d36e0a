import { lineOf } from '../../../base/text.ts'
import { DshError } from '../../../kernel/index.ts'
import type { Harness } from '../../../presets/start.ts'
import type { Agent } from '../../../seams/agent.ts'
import type { Outcome } from '../../../seams/tools.ts'
import { askAtTerminal } from '../../render/ask.ts'
import { plain, plainJson } from '../../render/plain.ts'
import { painter, print, warn } from '../../render/style.ts'
import { continuing, type Flags, interruption, noteEngine, readInput, withAgent, withSessions } from './shared.ts'

export async function run(file: string | undefined, given: Flags): Promise<number> {
  const resumes = given.resume !== undefined || given.continue
  if (file === undefined && !resumes)
    throw new DshError('usage', 'Name a file with a program, or - for stdin: dsh run FILE')
  const code = file === undefined ? undefined : await readInput(file)
  const header = resumes
    ? await withSessions(given, (sessions) =>
        sessions.header(sessions.resolve(typeof given.resume === 'string' ? given.resume : undefined)),
      )
    : undefined
  if (header?.dryRun)
    throw new DshError('usage', `Session ${header.id} was a dry run, and its pending writes are gone. Run it afresh.`)
  if (header && given.dryRun)
    throw new DshError('usage', '--dry-run cannot be added to a session that has had effects.')
  const flags = header ? continuing(given, header) : given
  const warm = (harness: Harness): void => harness.service('codeRuntime').warm({ checker: code?.includes('tools') })
  return withAgent({ ...flags, onStarted: warm }, header?.id, async (agent, harness) => {
    const signal = interruption()
    const programs = harness.service('programs')
    noteEngine(harness)
    askAtTerminal(harness.ctx)
    if (!flags.json)
      harness.ctx.on(
        'session/event',
        ({ type, data }, from) => void (type === 'program/output' && from === agent.session && print(plain(data.text))),
      )

    let last = header && (await programs.resume(agent, signal))
    if (code !== undefined && !(header && code.trim() === '') && !(last?.resumed && last.code === code)) {
      last = { code, resumed: false, ...(await programs.run(agent, { code }, signal)) }
    }
    if (!last) throw new DshError('usage', `Session ${agent.session.header.id} has no program to resume.`)
    const diff = flags.dryRun ? await pendingDiff(agent, harness) : undefined
    return show({ ...last.outcome, ...(diff !== undefined && { diff }) }, flags, signal, last.code)
  })
}

/** Prints an outcome, and gives the exit code. */
export async function show(
  outcome: Outcome & { diff?: string },
  flags: Flags,
  signal: AbortSignal,
  code = '',
): Promise<number> {
  const { ok, value, error, diff } = outcome
  if (flags.json) print(plainJson(outcome))
  else {
    if (value !== undefined) print(typeof value === 'string' ? plain(value) : plainJson(value, 2))
    if (diff) print((await import('../../render/pieces.ts')).diffLines(diff, painter(process.stdout)).join('\n'))
    if (diff !== undefined)
      warn(diff ? 'Dry run: these changes were not made.' : 'Dry run: the program would change no files.')
    const ran = error?.kind !== 'syntax' && error?.kind !== 'type'
    const place = error?.line && ran ? ` at line ${error.line}: ${lineOf(code, error.line)}` : '.'
    if (error)
      warn(
        `The program ${ran ? 'failed' : 'was refused, and nothing ran'} (${error.kind})${place}\n${error.message}${ran ? `\nSee what it did: dsh audit ${outcome.session}` : ''}`,
      )
  }
  return ok ? 0 : signal.aborted ? 130 : 1
}

async function pendingDiff({ session }: Agent, harness: Harness): Promise<string> {
  const [{ diffOf, netChanges }, { collectEffects }] = await Promise.all([
    import('../../../base/diff.ts'),
    import('../../../session/changes.ts'),
  ])
  return netChanges(collectEffects(session.read(), harness.service('sessions')).changes)
    .map(diffOf)
    .join('\n')
}
