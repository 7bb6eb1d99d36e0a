import { allOf, lastAnswer, lastOf } from '../../base/events.ts'
import { DshError } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { SessionEvent, TurnEnd } from '../../seams/events.ts'
import type { Delivery } from '../../seams/subagents.ts'

export const eventsAfter = ({ session }: Agent, from: number): SessionEvent[] =>
  session.history.filter(({ seq }) => seq > from)

/** Has a child answer a message. What its log holds of that after `from` is not done again. */
export async function work(
  child: Agent,
  message: string,
  from: number,
  signal: AbortSignal,
  interrupt?: AbortSignal,
): Promise<Delivery> {
  const { id } = child.session.header
  const stop = AbortSignal.any([signal, ...(interrupt ? [interrupt] : [])])
  const cancel = (): void => child.cancel()
  stop.addEventListener('abort', cancel)
  const end: TurnEnd = stop.aborted ? { reason: 'cancelled' } : await turn(child, message, from)
  stop.removeEventListener('abort', cancel)
  const events = eventsAfter(child, from)
  const reply = lastOf(events, 'assistant/message')?.data
  const result = lastOf(events, 'subagent/output')?.data
  const delivery = { id, text: lastAnswer(events) || (result ? JSON.stringify(result.output) : ''), ...result }
  // A model that has handed in its result may have nothing more to say.
  if (end.reason === 'done' || (result && reply?.finish === 'stop' && reply.calls.length === 0)) return delivery
  signal.throwIfAborted()
  if (interrupt?.aborted) return { ...delivery, interrupted: true }
  const code = end.reason === 'budget' ? 'subagent-budget' : 'subagent-failed'
  throw new DshError(code, `Subagent ${id} did not finish. ${end.message ?? `Its turn was ${end.reason}.`}`)
}

async function turn(child: Agent, message: string, from: number): Promise<TurnEnd> {
  const events = eventsAfter(child, from)
  if (!allOf(events, 'user/message').some(({ data }) => !data.source)) return child.followup(message)
  const end = lastOf(events, 'turn/end')?.data
  return end?.reason === 'done' ? end : child.resume()
}
