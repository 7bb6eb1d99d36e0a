import { lineOf } from '../../../base/text.ts'
import { DshError } from '../../../kernel/index.ts'
import type { Agent } from '../../../seams/agent.ts'
import type { Harness } from '../../../seams/harness.ts'
import type { Outcome } from '../../../seams/tools.ts'
import { openCalls } from '../../../session/unfinished.ts'
import { askAtTerminal } from '../../render/ask.ts'
import { plain, plainJson } from '../../render/plain.ts'
import { painter, print, warn } from '../../render/style.ts'
import { showToolProgress } from '../../render/tool-progress.ts'
import { type Flags, interruption, noteEngine, readInput, storedSession, withSession } from './shared.ts'

export async function run(file: string | undefined, flags: Flags): Promise<number> {
  const stored = storedSession({ ...flags, continue: false, resume: flags.resume ?? (flags.continue || undefined) })
  if (file === undefined && !stored)
    throw new DshError('usage', 'Name a file with a program, or - for stdin: dsh run FILE')
  const given = file === undefined ? undefined : await readInput(file)
  const code = stored && given?.trim() === '' ? undefined : given
  const onStarted = (harness: Harness): void =>
    harness.service('codeRuntime').warm({ checker: code?.includes('tools') })
  const flagsAre = code === undefined ? undefined : 'new-task'
  return withSession({ ...flags, stored, flagsAre, onStarted }, async (session) => {
    const signal = interruption(session)
    noteEngine(session.harness)
    askAtTerminal(session)
    showToolProgress(session.harness)
    session.onEvent(({ type, data }) => {
      if (type === 'program/output' && !flags.json) print(plain(data.text))
    })

    let last = stored && (await session.resume({ signal, programsOnly: true })).program
    // Running the same command again with --resume finishes its program, and does not start it a second time.
    const wasResumed = last?.resumed && last.code === code
    // A new program would give up the one that could not be finished this time.
    const isStuck = last?.resumed && !last.outcome.ok && openCalls(session.events()).length > 0
    if (code !== undefined && !wasResumed && !isStuck)
      last = { code, resumed: false, ...(await session.run({ code }, { signal })) }
    if (!last) throw new DshError('usage', `Session ${session.id} has no program to resume.`)
    const diff = flags.dryRun ? await pendingDiff(session.agent, session.harness) : undefined
    return show({ ...last, outcome: { ...last.outcome, ...(diff !== undefined && { diff }) } }, flags, signal)
  })
}

/** Prints an outcome, and gives the exit code. */
export async function show(
  { outcome, code, remark }: { outcome: Outcome & { diff?: string }; code: string; remark?: string },
  flags: Flags,
  signal: AbortSignal,
): Promise<number> {
  const { ok, value, answer, error, diff } = outcome
  if (flags.json) print(plainJson(outcome))
  else {
    if (value !== undefined) print(typeof value === 'string' ? plain(value) : plainJson(value, 2))
    if (answer !== undefined) print(plain(answer))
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
  if (remark) warn(remark)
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
