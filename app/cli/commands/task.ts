import { lastOf, openTurn } from '../../../base/events.ts'
import { DshError } from '../../../kernel/index.ts'
import type { Harness } from '../../../presets/start.ts'
import type { Agent, TurnResult } from '../../../seams/agent.ts'
import type { Input } from '../../../seams/events.ts'
import { readAttachment, withAttachments } from '../../../session/attachments.ts'
import { askAtTerminal } from '../../render/ask.ts'
import { plain, plainJson } from '../../render/plain.ts'
import { showProgress } from '../../render/progress.ts'
import { print, warn } from '../../render/style.ts'
import { continuing, type Flags, interruption, noteEngine, pipedInput, withAgent, withSessions } from './shared.ts'

export async function task(words: string[], given: Flags): Promise<number> {
  const { flags, id } = await sessionToResume(given)
  const typed = words.join(' ').trim()
  const text = [typed, (await pipedInput(typed === '' && id === undefined)).trim()].filter(Boolean).join('\n\n')
  if (text === '' && id === undefined)
    throw new DshError('usage', 'Give a task, as in: dsh "fix the failing test". See dsh --help.')
  const files = await Promise.all((given.attach ?? []).map(readAttachment))
  const input = text === '' && files.length === 0 ? undefined : withAttachments(text, files)
  const onStarted = ({ ctx }: Harness): void => void (id && ctx.get('codeRuntime')?.warm({}))
  return withAgent({ ...flags, onStarted }, id, (agent, harness) => work(agent, harness, input, flags))
}

export async function sessionToResume(flags: Flags): Promise<{ flags: Flags; id?: string }> {
  if (flags.resume === undefined && !flags.continue) return { flags }
  return withSessions(flags, (sessions) => {
    const id = sessions.resolve(typeof flags.resume === 'string' ? flags.resume : undefined, {
      conversation: flags.continue,
    })
    const header = sessions.header(id)
    if (header.dryRun)
      throw new DshError('usage', `Session ${id} was a dry run, and its pending writes are gone. Run it afresh.`)
    const model = flags.model ?? sessions.last(id, 'request/settings')?.data.model
    return { id, flags: { ...continuing(flags, header), model } }
  })
}

/** Does a task, or without one goes on from where the session stopped. Gives the exit code. */
export async function work(agent: Agent, harness: Harness, input: Input | undefined, flags: Flags): Promise<number> {
  const { ctx } = harness
  const { session } = agent
  const [started, ended] = [lastOf(session.history, 'turn/start'), lastOf(session.history, 'turn/end')]
  const cutOff = openTurn(session.history) !== undefined
  if (input || started) ctx.get('llm')?.adapter(agent.model)
  const signal = interruption()
  signal.addEventListener('abort', () => agent.cancel())
  askAtTerminal(ctx)
  noteEngine(harness)
  const { mask } = harness.service('secrets')
  if (flags.json) ctx.on('session/event', (event, from) => void (from === session && print(mask(plainJson(event)))))
  else showProgress(ctx, session)

  const program =
    cutOff || !(flags.resume || flags.continue) ? undefined : await ctx.get('programs')?.resume(agent, signal)
  let result: TurnResult
  if (signal.aborted) result = { reason: 'cancelled', text: '' }
  else if (input) result = await agent.followup(input)
  else if (cutOff || (ended && ended.data.reason !== 'done')) result = await agent.resume()
  else if (program?.resumed) return (await import('./run.ts')).show(program.outcome, flags, signal)
  else result = { reason: 'done', text: lastOf(session.history, 'assistant/message')?.data.text ?? '' }

  if (!flags.json && result.text.trim() && (result.reason === 'done' || result.code === 'answer-cut-off'))
    print(plain(result.text))
  if (result.reason === 'done') return 0
  const again = result.reason === 'rejected' ? '' : `\nTo go on: dsh --resume ${session.header.id}`
  warn(`${mask(result.message ?? 'Interrupted.')}${again}`)
  return signal.aborted ? 130 : 1
}
