// The ways in which the loop ends a turn by itself.
import { plural } from '../base/text.ts'
import type { SessionEvent, TurnEnd } from '../seams/events.ts'
import type { Reply } from '../seams/llm.ts'

export const nothingToAnswer: TurnEnd = {
  reason: 'rejected',
  code: 'nothing-to-answer',
  message: 'The turn was stopped before its message was logged, so there is nothing to answer. Send the message again.',
}

export function outOfSteps(maxSteps: number): TurnEnd {
  const message = `The turn reached its limit of ${plural(maxSteps, 'step')} (--max-steps, agent-loop.config.maxSteps).`
  return { reason: 'budget', message }
}

/** How a turn ends whose last reply made no calls. */
export function endAfter({ finish, text }: Reply): TurnEnd {
  if (finish === 'refusal') return { reason: 'error', message: 'The model refused to go on.' }
  if (finish === 'length') {
    const message = 'The answer was cut off at the output limit (llm.maxTokens).'
    return { reason: 'error', code: 'answer-cut-off', message }
  }
  return text.trim() === '' ? { reason: 'error', message: 'The model gave an empty answer.' } : { reason: 'done' }
}

/** Whether anybody but dsh itself has said something since the last finished turn. */
export function awaitsAnswer(history: readonly SessionEvent[]): boolean {
  const last = history.findLast(
    ({ type, data }) =>
      type === 'assistant/message' ||
      (type === 'user/message' && data.source !== 'notice') ||
      (type === 'turn/end' && data.reason === 'done'),
  )
  return last !== undefined && last.type !== 'turn/end'
}
