import { lastAnswer, lastOf } from '../base/events.ts'
import { isWider } from '../base/modes.ts'
import type { Agent, TurnResult } from '../seams/agent.ts'
import type { Harness } from '../seams/harness.ts'
import type { Programs } from '../seams/tools.ts'
import { modeOfCutOffWork } from './settings.ts'
import type { SettingsLog } from './settings-log.ts'
import { isCutOff, openCalls, type Unfinished } from './unfinished.ts'

export interface Resumed {
  /** How the session's last turn ended, whether now or before. */
  turn?: TurnResult
  /** The program that was finished. With `programsOnly`, the session's last program, even if it had ended before. */
  program?: Awaited<ReturnType<Programs['resume']>>
}

interface Resumption {
  harness: Harness
  agent: Agent
  settings: SettingsLog
  unfinished: Unfinished | undefined
  signal: AbortSignal
}

/** Finishes the programs that were cut off, and asks no model. */
export async function resumePrograms(resumption: Resumption): Promise<Resumed> {
  const { harness, agent, signal } = resumption
  return { program: await withItsRights(resumption, () => harness.service('programs').resume(agent, signal)) }
}

/** Finishes what is unfinished, and then answers the messages that were waiting, each in its own turn. */
export async function resumeAll(resumption: Resumption): Promise<Resumed> {
  const { agent, unfinished, signal } = resumption
  const waiting = agent.pending
  const resumed = unfinished === 'cut-off-program' ? await resumePrograms(resumption) : {}
  // A message would give up a program that could not be finished this time.
  if (resumed.program?.outcome.error && openCalls(agent.session.read()).length > 0) return resumed
  if (unfinished === 'cut-off-turn' || unfinished === 'stopped-turn')
    resumed.turn = await withItsRights(resumption, () => agent.resume({ signal }))
  for (const { input } of waiting) {
    if (resumed.turn && resumed.turn.reason !== 'done') break
    if (!agent.pending.some((message) => message.input === input)) continue
    resumption.settings.record()
    resumed.turn = await agent.followup(input, { signal })
  }
  return unfinished ? resumed : { turn: lastTurnResult(agent) }
}

/** Work that was cut off is finished with no more rights than it had. */
function withItsRights<Result>(resumption: Resumption, work: () => Promise<Result>): Promise<Result> {
  const { agent, settings, unfinished } = resumption
  const { session, ownMode } = agent
  const had = (isCutOff(unfinished) && modeOfCutOffWork(session.header, session.read())) || ownMode
  if (isWider(ownMode, had))
    agent.ctx.emit('warning', `The work that was cut off is finished in mode ${had}, which it had, not in ${ownMode}.`)
  return settings.withLimit(had, work)
}

function lastTurnResult({ session: { history } }: Agent): TurnResult | undefined {
  const end = lastOf(history, 'turn/end')?.data
  return end && { ...end, text: end.reason === 'done' ? lastAnswer(history) : '' }
}
