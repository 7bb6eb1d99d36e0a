// Makes the steps of a task resumable. Each is logged in the task's session when it begins and when it ends. Doing the
// task again then passes through the steps that ended, resumes the one that was cut off, and goes on from there.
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
  /** The command or the prompt. A step whose input was edited is done again, and so are those after it. */
  input?: string
  start(): Promise<StepResult>
  /** Finishes the step after a crash. Gives nothing if it is to start again. */
  resume(): Promise<StepResult | undefined>
}

declare module '../../seams/events.ts' {
  interface SessionEvents {
    /** `index` is the step's place in the task. The steps that had this place or a later one count no more. */
    'task/step-start': { index: number; kind: Step['kind']; digest: string }
    'task/step-end': StepResult
  }
}

interface LoggedStep {
  digest: string
  /** Whether it got as far as a call or a turn. */
  hasBegun?: boolean
  result?: StepResult
}

export class StepLog {
  readonly #session: SessionController
  readonly #logged: LoggedStep[] = []
  #taken = 0

  constructor(session: SessionController) {
    this.#session = session
    for (const { type, data } of session.events()) {
      const last = this.#logged.at(-1)
      if (type === 'task/step-start') this.#logged.splice(data.index, Infinity, { digest: data.digest })
      else if (last && type === 'task/step-end') last.result = data
      else if (last && (type === 'tool/call' || type === 'turn/start')) last.hasBegun = true
    }
  }

  async take(step: Step): Promise<StepResult> {
    const index = this.#taken++
    const digest = digestOf([step.kind, step.input]).slice(0, 16)
    const logged = this.#logged[index]?.digest === digest ? this.#logged[index] : undefined
    if (logged?.result) return logged.result
    this.#logged.splice(index)
    const { session } = this.#session.agent
    let result = logged?.hasBegun ? await step.resume() : undefined
    if (!result) {
      session.append('task/step-start', { index, kind: step.kind, digest })
      result = await step.start()
    }
    session.append('task/step-end', result)
    session.flush()
    return result
  }
}
