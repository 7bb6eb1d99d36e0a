import { CallTree } from '../../base/call-tree.ts'
import { allOf } from '../../base/events.ts'
import { brief } from '../../base/text.ts'
import { messageOf } from '../../kernel/index.ts'
import type { CodeRuntime } from '../../seams/code-runtime.ts'
import type { CallRecord, ProgramRecord } from '../../seams/records.ts'
import type { Session } from '../../seams/session.ts'
import type { Call } from '../../seams/tools.ts'
import type { Collected, Snapshot } from '../../seams/variables.ts'
import { replayProgram, wasCutOff } from '../replay.ts'
import { Collector } from './collector.ts'
import type { Notebook } from './notebook.ts'

type Verdict = Collected['verdicts'][number][1]

export interface Gathered {
  snapshots: Snapshot[]
  verdicts: Map<string, Verdict>
}

/** Gets the values of variables, and of all that their functions use, by replaying the programs that hold them. */
export async function gather(runtime: CodeRuntime, call: Call, notebook: Notebook, names: string[]): Promise<Gathered> {
  // Other programs may end meanwhile.
  const holders = new Map(notebook.holders)
  const snapshots = new Map<number, Snapshot>()
  const verdicts = new Map<string, Verdict>()
  const needed = new Set(names)
  for (const name of needed) {
    const holder = holders.get(name)?.call
    if (holder === undefined || verdicts.has(name)) continue
    const current = [...holders].flatMap(([other, { call }]) => (call === holder ? other : []))
    // A program that is asked a second time is asked for everything again, so that shared objects stay shared.
    const wanted = current.filter((other) => needed.has(other))
    const collected = await replay(runtime, call, holder, { wanted, current })
    if (typeof collected === 'string') {
      snapshots.delete(holder)
      for (const other of wanted) verdicts.set(other, { problem: collected })
      continue
    }
    snapshots.set(holder, collected.snapshot)
    for (const [other, verdict] of collected.verdicts) {
      verdicts.set(other, verdict)
      if ('uses' in verdict) for (const used of verdict.uses) needed.add(used)
    }
  }
  return { snapshots: [...snapshots.values()].filter(({ values }) => values.length > 0), verdicts }
}

/** The variables, or why there are none. */
async function replay(
  runtime: CodeRuntime,
  { agent, signal }: Call,
  holder: number,
  names: { wanted: string[]; current: string[] },
): Promise<Collected | string> {
  const failed = (reason: string): string => `its program could not be replayed from the log (${brief(reason, 300)})`
  try {
    const record = recordOf(agent.session, holder)
    const program = record.program as ProgramRecord
    const collector = new Collector({ ...names, cutOff: wasCutOff(program) }, program)
    const mask = agent.ctx.get('secrets')?.mask ?? String
    const replayed = await replayProgram(runtime, record, { mask, signal, collector })
    if (replayed.status === 'diverged') return failed(replayed.message ?? '')
    return collector.latest ?? 'its program was stopped before it got a value'
  } catch (error) {
    return failed(messageOf(error))
  }
}

function recordOf(session: Session, id: number): CallRecord {
  const events = session.read(id)
  const storeReads = allOf(events, 'store/get').filter(({ data }) => data.call === id)
  // What the program read from the store is in the events of the programs that wrote it.
  const readsOlderStore = storeReads.some(({ data }) => (data.from ?? id) < id)
  return new CallTree(readsOlderStore ? session.read() : events).byId.get(id) as CallRecord
}
