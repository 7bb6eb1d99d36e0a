// The hooks that plugins use to steer a turn. Plugins may be plain JavaScript, so every answer is checked. One that is
// not understood ends the turn with an error, and nothing of it reaches the log or the model.

import { notUnderstood } from '../base/hook-answers.ts'
import { isObject } from '../base/json.ts'
import { checkKeys } from '../base/known-keys.ts'
import type { Agent, Step } from '../seams/agent.ts'
import type { Input, TurnEnd } from '../seams/events.ts'
import type { RequestSettings } from '../seams/llm.ts'

export type Verdict = { input: Input[] } | { stop: TurnEnd }

const reasons = ['done', 'cancelled', 'rejected', 'budget', 'error']
const isInput = (value: unknown): boolean => isObject(value) && typeof value.text === 'string'

/** Asks `agent/pre-step` for the input of a step, or for the end of the turn. */
export function runPreStep(step: Step): Promise<Verdict> {
  const { ctx } = step.agent
  const check = async (pending: Promise<Verdict>, plugin: string): Promise<Verdict> => {
    const answer = await pending
    if (!isVerdict(answer)) {
      const expected = `{ input: [{ text }] }, or { stop: { reason } } with a reason of ${reasons.join(', ')}`
      throw notUnderstood('agent/pre-step', plugin, answer, expected)
    }
    const subject = `The answer of plugin ${plugin} to agent/pre-step`
    for (const warning of checkKeys(answer, ['stop', ...Object.keys(step)], subject, 'hook-invalid'))
      ctx.emit('warning', warning)
    return answer
  }
  return ctx.waterfall('agent/pre-step', step, async ({ input }) => ({ input }), check)
}

function isVerdict(answer: unknown): boolean {
  if (!isObject(answer)) return false
  if ('stop' in answer) return isObject(answer.stop) && reasons.includes(String(answer.stop.reason))
  return Array.isArray(answer.input) && answer.input.every(isInput)
}

/** Lets `agent/request` change the model and its settings. */
export function runRequest(agent: Agent, settings: RequestSettings): Promise<RequestSettings> {
  const check = async (pending: Promise<RequestSettings>, plugin: string): Promise<RequestSettings> => {
    const answer = await pending
    if (typeof answer?.model === 'string' && Array.isArray(answer.tools)) return answer
    throw notUnderstood('agent/request', plugin, answer, 'the settings, with a model and tools')
  }
  return agent.ctx.waterfall('agent/request', { agent, settings }, async (last) => last.settings, check)
}

/** Whether a listener has mended the cause of a failed request, so that it should be made again. */
export async function runRequestFailed(agent: Agent, error: unknown, signal: AbortSignal): Promise<boolean> {
  for (const listener of agent.ctx.listeners('agent/request-failed')) {
    if ((await listener.call(agent, error, signal)) === true) return true
  }
  return false
}

/** The input with which a listener asks for another step, if one does. */
export async function runTurnStopping(agent: Agent): Promise<Input | undefined> {
  for (const listener of agent.ctx.listeners('agent/turn-stopping')) {
    const answer = await listener.call(agent)
    if (!answer) continue
    if (isInput(answer)) return answer
    throw notUnderstood('agent/turn-stopping', listener.plugin, answer, '{ text }, or nothing')
  }
  return undefined
}
