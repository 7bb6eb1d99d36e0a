// The order of a task: its program, its check, the model only if one of those failed, and the check again.
// dsh batch and dsh eval both go through here. They differ in their checks.
import { CallTree } from '../../base/call-tree.ts'
import { runCodeName } from '../../base/calls.ts'
import { describeEffects } from '../../base/effects.ts'
import { fencedSection, joinSections } from '../../base/report/sections.ts'
import { DshError } from '../../kernel/index.ts'
import type { TurnResult } from '../../seams/agent.ts'
import type { Outcome } from '../../seams/tools.ts'
import type { SessionController } from '../../session/controller.ts'
import { budgetCode } from './budget.ts'
import { type Step, StepLog, type StepResult } from './step-log.ts'

export interface Work {
  program?: string
  prompt?: string
  /** Makes the step that checks the work. `answer` is the model's, if one was asked. */
  check?(answer: string): Step
}

export interface Verdict {
  /** Why the task failed, if it did. */
  problem?: string
  /** Who had the last try. */
  by: 'program' | 'model'
  answer: string
}

/** Throws if the task could not be finished for a reason that is not its own, such as a model that does not reply. */
export async function doWork(session: SessionController, work: Work, signal: AbortSignal): Promise<Verdict> {
  const steps = new StepLog(session)
  const told: string[] = []
  if (work.program !== undefined) {
    const ran = await steps.take(programStep(session, work.program, signal))
    const checked = ran.problem === undefined && work.check ? await steps.take(work.check('')) : undefined
    const { problem, hopeless } = checked ?? ran
    if (problem === undefined || hopeless || work.prompt === undefined) return { problem, by: 'program', answer: '' }
    told.push(ran.text, checked?.text ?? '', 'Finish the task from the state that the workspace is in now.')
  }
  const turn = await steps.take(modelStep(session, [work.prompt, ...told].filter(Boolean).join('\n\n'), signal))
  const checked = turn.problem === undefined && work.check ? await steps.take(work.check(turn.text)) : undefined
  return { problem: (checked ?? turn).problem, by: 'model', answer: turn.text }
}

function programStep(session: SessionController, code: string, signal: AbortSignal): Step {
  function conclude(outcome: Outcome): StepResult {
    const { report, effects } = lastProgram(session, outcome, signal)
    const { error } = outcome
    const source = joinSections([fencedSection('This program has already been run here, to do that task:\n', code)])
    // The report of a failure lists the effects itself.
    const text = [source, `Its report:\n${report}`, ...(error ? [] : [effects])].join('\n\n')
    if (!error) return { text }
    return {
      text,
      problem: `The program failed (${error.kind})${error.line ? ` at line ${error.line}` : ''}. ${error.message}`,
    }
  }
  return {
    kind: 'program',
    input: code,
    start: async () =>
      conclude((await session.run({ code, description: "Run the task's program" }, { signal })).outcome),
    async resume() {
      const { program } = await session.resume({ signal, programsOnly: true })
      return program && conclude(program.outcome)
    },
  }
}

/** What the log says of the program that has just ended. Throws if it was only suspended. */
export function lastProgram(
  session: SessionController,
  outcome: Outcome,
  signal: AbortSignal,
): { report: string; effects: string } {
  signal.throwIfAborted()
  const record = new CallTree(session.events()).roots.at(-1)
  if (!record?.result) throw new DshError('work-suspended', outcome.error?.message ?? 'The program is unfinished.')
  const { text } = session.harness
    .service('tools')
    .render(runCodeName, { ...record.result.data, id: record.id }, session.agent)
  return { report: text, effects: describeEffects([record]) }
}

function modelStep(session: SessionController, text: string, signal: AbortSignal): Step {
  function conclude(turn: TurnResult): StepResult {
    signal.throwIfAborted()
    const { reason, code = '', message } = turn
    // These turns can go on later, so the step stays open.
    if (code === budgetCode || (code.startsWith('model-') && code !== 'model-overflow'))
      throw new DshError(code, message ?? code)
    return { text: turn.text, problem: reason === 'done' ? undefined : (message ?? reason) }
  }
  return {
    kind: 'model',
    input: text,
    start: async () => conclude(await session.ask({ text }, { signal })),
    async resume() {
      const { turn } = await session.resume({ signal })
      return turn && turn.code !== 'nothing-to-answer' ? conclude(turn) : undefined
    },
  }
}
