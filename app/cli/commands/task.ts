import { describeExpected } from '../../../base/answers.ts'
import { didYouMean } from '../../../base/nearest.ts'
import { DshError } from '../../../kernel/index.ts'
import type { TurnResult } from '../../../seams/agent.ts'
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
import { outputOf, resultOf } from './task-result.ts'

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
  return withSession({ ...flags, stored, flagsAre, onStarted }, async (session) => {
    // With piped text, or as a reply in a conversation, such a word can be meant for the model.
    if (!stored) await refuseUnknownCommand(session, text)
    return work(session, input, flags)
  })
}

/** A task that is only `/name` would cost a request and mean nothing to the model, unless it stands for a message. */
async function refuseUnknownCommand({ agent }: SessionController, typed: string): Promise<void> {
  const name = /^\/([\w:-]+)$/.exec(typed)?.[1]
  if (name === undefined || process.argv.includes('--')) return
  await agent.ctx.parallel('commands/refresh', agent)
  const names = (agent.ctx.get('commands')?.list() ?? []).filter(({ isPrompt }) => isPrompt).map((it) => it.name)
  if (names.includes(name)) return
  const advice = `dsh doctor lists them. To send it to the model as a task: dsh -- ${typed}`
  throw new DshError('usage', `${typed} is not a Markdown command or a skill.${didYouMean(name, names)} ${advice}`)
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
  if (!turn && flags.result)
    throw new DshError('usage', `Session ${session.id} has no task to give a result for. Give a new task.`)
  if (!turn) return program ? (await import('./run.ts')).show(program, flags, signal) : 0

  const failure = describeFailure(session, turn, flags)
  if (flags.result) print(mask(plainJson(resultOf(session, failure))))
  else if (!flags.json) printAnswer(session, turn, flags)
  if (failure === undefined) return warnOfExpectedFailures(session)
  const next = session.status().unfinished ? `\nTo go on: dsh --resume ${session.id}` : ''
  const stale = !input && !next ? '\nThere is nothing to resume. Give a new task.' : ''
  warn(`${mask(failure)}${next}${stale}`)
  return signal.aborted ? 130 : 1
}

function describeFailure(
  session: SessionController,
  { reason, message }: TurnResult,
  flags: Flags,
): string | undefined {
  if (reason === 'rejected') return message ?? 'The last message was rejected, and no model has seen it.'
  if (reason !== 'done') return message ?? 'Interrupted.'
  if (flags.schema !== undefined && !outputOf(session)) return `The model gave no output that follows ${flags.schema}.`
  return undefined
}

function printAnswer(session: SessionController, { reason, code, text }: TurnResult, flags: Flags): void {
  if (reason !== 'done' && code !== 'answer-cut-off') return
  const handedIn = outputOf(session)
  if (flags.schema === undefined && text.trim()) print(plain(text))
  else if (handedIn) print(session.harness.service('secrets').mask(plainJson(handedIn.output)))
}

/** The user is told of the failures that a program excused in giving the answer. Gives the exit code. */
function warnOfExpectedFailures({ agent, harness }: SessionController): 0 {
  const last = agent.session.history.findLast(({ type }) => type === 'tool/message' || type === 'assistant/message')
  const remark = last?.type === 'tool/message' && last.data.answer && describeExpected(last.data.answer)
  if (remark) warn(harness.service('secrets').mask(remark))
  return 0
}
