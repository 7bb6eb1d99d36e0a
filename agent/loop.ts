import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { lastOf, openTurn } from '../base/events.ts'
import { codeOf, DshError, definePlugin, messageOf, type Services } from '../kernel/index.ts'
import type { Agent, TurnResult } from '../seams/agent.ts'
import type { Input, TurnEnd } from '../seams/events.ts'
import type { Reply } from '../seams/llm.ts'
import { runPreStep, runRequest, runRequestFailed, runTurnStopping } from './hooks.ts'
import { answerCalls } from './model-calls.ts'

export default definePlugin({
  name: 'agent-loop',
  inject: ['llm', 'tools', 'prompt'],
  config: z.strictObject({ maxSteps: z.int().min(1).default(200) }),
  apply(ctx, { maxSteps }) {
    ctx.provide('agentLoop', { turn: (agent, signal) => new Turn(agent, signal).run(maxSteps) })
  },
})

class Turn {
  readonly #agent: Agent
  readonly #signal: AbortSignal
  #step = 0
  #text = ''

  constructor(agent: Agent, signal: AbortSignal) {
    this.#agent = agent
    this.#signal = signal
  }

  async run(maxSteps: number): Promise<TurnResult> {
    const { session } = this.#agent
    const last = lastOf(session.history, 'turn/start')
    const cutOff = openTurn(session.history)
    const { turn } = cutOff ? cutOff.data : session.append('turn/start', { turn: (last?.data.turn ?? 0) + 1 }).data
    let end: TurnEnd | undefined
    try {
      if (cutOff) end = await this.#recover(cutOff.seq)
      for (let steps = 0; !end; steps++) {
        end =
          steps < maxSteps
            ? await this.#takeStep()
            : {
                reason: 'budget',
                message: `The turn reached its limit of ${maxSteps} steps (--max-steps, agent-loop.maxSteps).`,
              }
      }
    } catch (error) {
      end = this.#signal.aborted
        ? { reason: 'cancelled' }
        : { reason: 'error', message: messageOf(error), code: codeOf(error) }
    }
    this.#endStep()
    session.append('turn/end', { turn, ...end })
    session.flush()
    return { ...end, text: this.#text }
  }

  /** Finishes the step in which the log ends. */
  async #recover(turnSeq: number): Promise<TurnEnd | undefined> {
    const { history } = this.#agent.session
    const step = lastOf(history, 'step/start')
    if (!step || step.seq < turnSeq) return undefined
    this.#step = step.data.step
    const reply = lastOf(history, 'assistant/message')
    if (reply && reply.seq > step.seq) return this.#follow(reply.data, reply.seq)
    this.#endStep()
    return undefined
  }

  /** Gives the end of the turn, or nothing if it goes on. */
  async #takeStep(): Promise<TurnEnd | undefined> {
    const [agent, signal] = [this.#agent, this.#signal]
    const { session } = agent
    signal.throwIfAborted()
    const step = { agent, step: this.#step + 1, input: agent.claim(), signal }
    const verdict = await this.#service('tools')
      .refresh(agent, signal)
      .then(() => runPreStep(step))
      .catch((error: unknown) => {
        this.#log(step.input)
        throw error
      })
    if ('stop' in verdict) {
      // Input is kept for when the turn is resumed, unless it is the input that was refused.
      if (verdict.stop.reason !== 'rejected') this.#log(step.input)
      return verdict.stop.reason === 'rejected' ? { ...verdict.stop, input: step.input } : verdict.stop
    }
    session.append('step/start', { step: ++this.#step })
    await this.#service('prompt')
      .tell(agent)
      .finally(() => this.#log(verdict.input))
    const reply = await this.#request()
    session.append('assistant/message', {
      ...reply,
      model: lastOf(session.history, 'request/settings')?.data.model ?? agent.model,
    })
    return this.#follow(reply)
  }

  async #request(): Promise<Reply> {
    const [agent, signal] = [this.#agent, this.#signal]
    const [llm, tools, prompt] = [this.#service('llm'), this.#service('tools'), this.#service('prompt')]
    for (;;) {
      const wanted = {
        ...(await llm.settings(agent.model, signal)),
        tools: tools.offered(agent).map(({ offer }) => offer),
      }
      const chosen = await runRequest(agent, wanted)
      const settings = JSON.parse(JSON.stringify(chosen))
      if (!isDeepStrictEqual(settings, lastOf(agent.session.history, 'request/settings')?.data)) {
        agent.session.append('request/settings', settings)
      }
      try {
        return await llm.ask(agent, signal)
      } catch (error) {
        if (signal.aborted || !(await runRequestFailed(agent, error, signal))) throw error
        await prompt.tell(agent)
      }
    }
  }

  /** Runs what a reply asks for. `resumedFrom` is the reply's place in the log, if some of that may have happened. */
  async #follow(reply: Reply, resumedFrom?: number): Promise<TurnEnd | undefined> {
    const agent = this.#agent
    this.#text = reply.text
    await answerCalls(this.#service('tools'), agent, reply, this.#signal, resumedFrom)
    this.#endStep()
    this.#signal.throwIfAborted()
    if (reply.calls.length > 0 || agent.steered) return undefined
    const more = await runTurnStopping(agent)
    if (more) return void agent.inject({ source: 'notice', ...more })
    if (reply.finish === 'refusal') return { reason: 'error', message: 'The model refused to go on.' }
    if (reply.finish === 'length')
      return {
        reason: 'error',
        code: 'answer-cut-off',
        message: 'The answer was cut off at the output limit (llm.maxTokens).',
      }
    return reply.text.trim() === ''
      ? { reason: 'error', message: 'The model gave an empty answer.' }
      : { reason: 'done' }
  }

  /** Looked up at each use, because configuration can be reloaded between two steps. */
  #service<Name extends keyof Services>(name: Name): Services[Name] {
    const service = this.#agent.ctx.get(name)
    if (!service) throw new DshError('config-invalid', `No plugin provides ${name}.`)
    return service
  }

  #log(input: Input[]): void {
    for (const message of input) this.#agent.session.append('user/message', message)
  }

  #endStep(): void {
    const { session } = this.#agent
    const last = session.history.findLast(({ type }) => type === 'step/start' || type === 'step/end')
    if (last?.type === 'step/start') session.append('step/end', last.data)
  }
}
