// Makes the steps of a task resumable. Each is logged in the task's session when it begins and when it ends. Doing the
// task again then passes through the steps that ended, resumes the one that was cut off, and goes on from there.
import { allOf } from '../../base/events.ts'
import type { SessionController } from '../../session/controller.ts'
import { digestOf } from './task.ts'

export interface StepResult {
  /** Why the step failed, if it did. */
  problem?: string
  /** No model could mend the failure, as when the check may not run at all. */
  hopeless?: boolean
  /** The model's answer, or what the model is to be told of a program or a check. */
  text: string
}

export interface Step {
  kind: 'program' | 'check' | 'model'
  /** The code, the command or the prompt. */
  input: string
  start(): Promise<StepResult>
  /** Finishes the step after a crash. Gives nothing if it is to start again. */
  resume(): Promise<StepResult | undefined>
}

declare module '../../seams/events.ts' {
  interface SessionEvents {
    /** `id` is a hash of the step and of those before it, so a step that was edited is another step. */
    'task/step-start': { id: string; kind: Step['kind'] }
    'task/step-end': StepResult & { id: string }
  }
}

export class StepLog {
  readonly #session: SessionController
  readonly #ended: Map<string, StepResult>
  /** The step that was cut off, if it had got as far as a call or a turn. */
  #cutOff: string | undefined
  #lastId = ''

  constructor(session: SessionController) {
    this.#session = session
    const events = session.events()
    this.#ended = new Map(allOf(events, 'task/step-end').map(({ data }) => [data.id, data]))
    const last = allOf(events, 'task/step-start').at(-1)
    const hasBegun = events.slice(last?.seq).some(({ type }) => type === 'tool/call' || type === 'turn/start')
    this.#cutOff = hasBegun ? last?.data.id : undefined
  }

  async take(step: Step): Promise<StepResult> {
    const id = digestOf([this.#lastId, step.kind, step.input]).slice(0, 16)
    this.#lastId = id
    const ended = this.#ended.get(id)
    if (ended) return ended
    const { session } = this.#session.agent
    let result = id === this.#cutOff ? await step.resume() : undefined
    this.#cutOff = undefined
    if (!result) {
      session.append('task/step-start', { id, kind: step.kind })
      result = await step.start()
    }
    session.append('task/step-end', { id, ...result })
    session.flush()
    return result
  }
}
