import { describeExpected } from '../../../base/answers.ts'
import { DshError } from '../../../kernel/index.ts'
import type { Input } from '../../../seams/events.ts'
import type { Harness } from '../../../seams/harness.ts'
import { readAttachment, withAttachments } from '../../../session/attachments.ts'
import type { SessionController } from '../../../session/controller.ts'
import type { Resumed } from '../../../session/resume.ts'
import { askAtTerminal } from '../../render/ask.ts'
import { plain, plainJson } from '../../render/plain.ts'
import { showProgress } from '../../render/progress.ts'
import { print, warn } from '../../render/style.ts'
import { type Flags, interruption, noteEngine, pipedInput, storedSession, withSession } from './shared.ts'

export async function task(words: string[], flags: Flags): Promise<number> {
  const stored = storedSession(flags)
  const typed = words.join(' ').trim()
  const piped = await pipedInput(typed === '' && !stored)
  const text = [typed, piped.trim()].filter(Boolean).join('\n\n')
  if (text === '' && !stored)
    throw new DshError('usage', 'Give a task, as in: dsh "fix the failing test". See dsh --help.')
  const files = await Promise.all((flags.attach ?? []).map(readAttachment))
  const input = text === '' && files.length === 0 ? undefined : withAttachments(text, files)
  const onStarted = ({ ctx }: Harness): void => {
    if (!input) ctx.get('codeRuntime')?.warm({})
  }
  const flagsAre = input ? 'new-task' : undefined
  return withSession({ ...flags, stored, flagsAre, onStarted }, (session) => work(session, input, flags))
}

/** Does a task, or without one goes on from where the session stopped. Gives the exit code. */
export async function work(session: SessionController, input: Input | undefined, flags: Flags): Promise<number> {
  const { harness } = session
  const { mask } = harness.service('secrets')
  const signal = interruption(session)
  askAtTerminal(session)
  noteEngine(harness)
  if (flags.json) session.onEvent((event) => print(mask(plainJson(event))))
  else showProgress(session)

  const { turn, program }: Resumed = input
    ? { turn: await session.ask(input, { signal }) }
    : await session.resume({ signal })
  if (!turn) return program ? (await import('./run.ts')).show(program, flags, signal) : 0

  const hasAnswer = turn.reason === 'done' || turn.code === 'answer-cut-off'
  if (!flags.json && hasAnswer && turn.text.trim()) print(plain(turn.text))
  if (turn.reason === 'done') return warnOfExpectedFailures(session)
  const rejected = turn.reason === 'rejected' ? 'The last message was rejected, and no model has seen it.' : undefined
  const next = session.status().unfinished ? `\nTo go on: dsh --resume ${session.id}` : ''
  const stale = !input && !next ? '\nThere is nothing to resume. Give a new task.' : ''
  warn(`${mask(turn.message ?? rejected ?? 'Interrupted.')}${next}${stale}`)
  return signal.aborted ? 130 : 1
}

/** The user is told of the failures that a program excused in giving the answer. Gives the exit code. */
function warnOfExpectedFailures({ agent, harness }: SessionController): 0 {
  const last = agent.session.history.findLast(({ type }) => type === 'tool/message' || type === 'assistant/message')
  const remark = last?.type === 'tool/message' && last.data.answer && describeExpected(last.data.answer)
  if (remark) warn(harness.service('secrets').mask(remark))
  return 0
}
