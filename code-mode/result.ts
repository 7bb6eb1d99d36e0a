// What `run_code` gives once its program has ended: the report, and the verdict on its answer.
import { z } from 'zod'
import { doubtfulResult, submitToolName } from '../base/answers.ts'
import { CallTree } from '../base/call-tree.ts'
import { outermost } from '../base/calls.ts'
import { allOf } from '../base/events.ts'
import { perSession } from '../base/sessions.ts'
import type { Context } from '../kernel/index.ts'
import type { SessionEvent } from '../seams/events.ts'
import type { Call } from '../seams/tools.ts'
import { decideAnswer, reasonToDoubt } from './finish.ts'
import type { ProgramRun } from './live.ts'
import { cleanerFor } from './report/cleaning.ts'
import { endedCommands } from './report/commands.ts'
import { report } from './report/index.ts'
import { storeOf } from './store.ts'

export const programResult = z.object({
  ok: z.boolean(),
  report: z.string(),
  /** What the program gave to `finish`, if nothing in the program speaks against it. */
  answer: z.object({ text: z.string(), expected: z.array(z.string()).optional() }).optional(),
  /** Why its answer does not stand. */
  heldBack: z.string().optional(),
})

export type ProgramResult = z.output<typeof programResult>

/** The programs that ran a command or handed in a result. The calls of any other that succeeds need not be read back from the log. */
const needReview = new WeakSet<Call>()

export function watchForReview(ctx: Context): void {
  ctx.on('tools/result', (call, { value }) => {
    const isCommand = typeof value === 'object' && value !== null && 'exitCode' in value
    if (isCommand || call.name === submitToolName) needReview.add(outermost(call))
  })
}

/** The newest end of a job that a report has covered. A job may end between two programs. */
const reportedJobs = perSession((): { upToSeq?: number } => ({}))

function takeJobEnds({ id, agent: { session } }: Call): SessionEvent<'job/end'>[] {
  const reported = reportedJobs(session)
  const from = Math.min(id, reported.upToSeq ?? id)
  reported.upToSeq = session.lastSeq
  const recent = session.history.slice(session.history.findLastIndex(({ seq }) => seq <= from) + 1)
  return allOf(recent, 'job/end')
}

export function resultOfProgram(call: Call, code: string, run: ProgramRun, budget: number): ProgramResult {
  const { id, agent, earlier } = call
  const { session } = agent
  const { error, finish } = run
  const jobEnds = takeJobEnds(call)
  const needsCalls = error || finish || earlier || needReview.has(call) || jobEnds.length > 0
  const events = needsCalls ? session.read(id) : []
  const record = new CallTree(events).byId.get(id)
  const calls = record?.children ?? []
  const commands = record ? endedCommands(record, events, jobEnds) : []
  const stored = error ? [...storeOf(session)].flatMap(([key, { seq }]) => (seq > id ? key : [])) : []
  const clean = cleanerFor(session, session.lastSeq)
  const tools = agent.ctx.get('tools')?.list(agent) ?? []
  const evidence = { error, calls, commands, tools }
  const doubt = calls.some(({ call: { tool } }) => tool === submitToolName) && reasonToDoubt(evidence, finish)
  if (doubt) call.notes.push(`You handed in a result, but ${doubt}. ${doubtfulResult}`)
  return {
    ok: !error,
    report: report(run, { id, code, budget, clean, calls, commands, stored }),
    ...(finish && decideAnswer(finish, evidence)),
  }
}
