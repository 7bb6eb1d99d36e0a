import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { endStep, lastOf, openTurn } from '../base/events.ts'
import { modelOfTurn } from '../base/model-choice.ts'
import { mendReply } from '../base/replies.ts'
import { isSuspension } from '../base/suspension.ts'
import { codeOf, DshError, definePlugin, messageOf, type Services } from '../kernel/index.ts'
import type { Agent, TurnResult } from '../seams/agent.ts'
import type { Input, ProgramAnswer, TurnEnd } from '../seams/events.ts'
import type { Reply, RequestSettings } from '../seams/llm.ts'
import { runPreStep, runRequest, runRequestFailed, runTurnStopping, type Verdict } from './hooks.ts'
import { answerCalls } from './model-calls.ts'
import { awaitsAnswer, endAfter, nothingToAnswer, outOfSteps } from './turn-ends.ts'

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
    const cutOff = openTurn(session.history)
    const next = (lastOf(session.history, 'turn/start')?.data.turn ?? 0) + 1
    const { turn } = (cutOff ?? session.append('turn/start', { turn: next })).data
    let end: TurnEnd | undefined
    try {
      if (cutOff) end = await this.#recover(cutOff.seq)
      for (let steps = 0; !end; steps++) end = steps < maxSteps ? await this.#takeStep() : outOfSteps(maxSteps)
    } catch (error) {
      if (isSuspension(error)) throw error
      end = this.#signal.aborted
        ? { reason: 'cancelled' }
        : { reason: 'error', message: messageOf(error), code: codeOf(error) }
    }
    endStep(session)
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
    if (!reply || reply.seq < step.seq) return void endStep(this.#agent.session)
    const mended = mendReply(reply.data)
    return this.#decideEnd(mended, await this.#runCalls(mended, reply.seq))
  }

  /** Gives the end of the turn, or nothing if it goes on. */
  async #takeStep(): Promise<TurnEnd | undefined> {
    this.#signal.throwIfAborted()
    const admitted = await this.#admitInput()
    if ('stop' in admitted) return admitted.stop
    if (admitted.input.length === 0 && !awaitsAnswer(this.#agent.session.history)) return nothingToAnswer
    await this.#startStep(admitted.input)
    const reply = await this.#askModel()
    return this.#decideEnd(reply, await this.#runCalls(reply))
  }

  /** Takes the waiting input and puts it to `agent/pre-step`. If no step follows, input is logged for a later one. */
  async #admitInput(): Promise<Verdict> {
    const agent = this.#agent
    const input = agent.claim()
    let verdict: Verdict
    try {
      await this.#service('tools').refresh(agent, this.#signal)
      verdict = await runPreStep({ agent, step: this.#step + 1, input, signal: this.#signal })
    } catch (error) {
      this.#logInput(input)
      throw error
    }
    if (!('stop' in verdict)) return verdict
    // Rejected input goes into the end of the turn, where no model sees it.
    if (verdict.stop.reason === 'rejected') return { stop: { ...verdict.stop, input } }
    this.#logInput(input)
    return verdict
  }

  async #startStep(input: Input[]): Promise<void> {
    this.#agent.session.append('step/start', { step: ++this.#step })
    try {
      await this.#service('prompt').tell(this.#agent)
    } finally {
      this.#logInput(input)
    }
  }

  /** Makes the request, again for as long as a listener mends its failure, and logs the reply. */
  async #askModel(): Promise<Reply> {
    const agent = this.#agent
    for (;;) {
      const { model } = await this.#logSettings()
      let reply: Reply
      try {
        reply = await this.#service('llm').ask(agent, this.#signal)
      } catch (error) {
        if (this.#signal.aborted || !(await runRequestFailed(agent, error, this.#signal))) throw error
        await this.#service('prompt').tell(agent)
        continue
      }
      agent.session.append('assistant/message', { ...reply, model })
      return reply
    }
  }

  /** Settles the model, its settings and its tools for the next request, and logs them if they have changed. */
  async #logSettings(): Promise<RequestSettings> {
    const agent = this.#agent
    const model = modelOfTurn(agent)
    const defaults = await this.#service('llm').settings(model, this.#signal)
    const offered = this.#service('tools').offered(agent)
    const chosen = await runRequest(agent, { ...defaults, tools: offered.map(({ offer }) => offer) })
    const sessionModel = model === agent.model ? undefined : agent.model
    // Compared as the log holds them, without undefined properties.
    const settings: RequestSettings = JSON.parse(JSON.stringify({ ...chosen, sessionModel }))
    const logged = lastOf(agent.session.history, 'request/settings')?.data
    if (!isDeepStrictEqual(settings, logged)) agent.session.append('request/settings', settings)
    return settings
  }

  /** `resumedFrom` is the reply's place in the log, if some of its calls may have happened. */
  async #runCalls(reply: Reply, resumedFrom?: number): Promise<ProgramAnswer | undefined> {
    const answer = await answerCalls(this.#service('tools'), this.#agent, reply, this.#signal, resumedFrom)
    this.#text = answer?.text ?? reply.text
    endStep(this.#agent.session)
    this.#signal.throwIfAborted()
    return answer
  }

  /** The turn goes on if the model has results or input to read, or if `agent/turn-stopping` asks for that. */
  async #decideEnd(reply: Reply, answer: ProgramAnswer | undefined): Promise<TurnEnd | undefined> {
    if ((reply.calls.length > 0 && !answer) || this.#agent.steered) return undefined
    const more = await runTurnStopping(this.#agent)
    if (!more) return answer ? { reason: 'done' } : endAfter(reply)
    this.#agent.inject({ source: 'notice', ...more })
    return undefined
  }

  /** Looked up at each use, because configuration can be reloaded between two steps. */
  #service<Name extends keyof Services>(name: Name): Services[Name] {
    const service = this.#agent.ctx.get(name)
    if (!service) throw new DshError('config-invalid', `No plugin provides ${name}.`)
    return service
  }

  #logInput(input: Input[]): void {
    for (const message of input) this.#agent.session.append('user/message', message)
  }
}
