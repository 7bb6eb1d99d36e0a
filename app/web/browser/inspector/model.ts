// What the inspector draws, worked out from a report.
import { keepCalls, outcomeOf, pathsOf, stepsOf } from '../../../../session/views/audit.ts'
import type { Report, ReportCall, ReportProgram } from '../../../render/audit-report.ts'

/** A program, or a run of calls that the model made without one. */
export interface Section {
  id: number
  title: string
  program?: ReportProgram
  calls: ReportCall[]
}

/** A source text and the calls that it made. */
export interface Listing {
  code: string
  calls: ReportCall[]
  /** The tool, if this is a saved program. */
  tool?: string
}

export interface Place {
  call: ReportCall
  section: Section
  listing?: Listing
  /** For a call that a tool made, the line that called the tool. */
  line: number
}

/** The address of a session, or of a call in it by its id. There is none for a session that the page does not hold. */
export type LinkTo = (session: string, call?: number) => string | undefined

export interface Filter {
  tool: string
  status: string
  path: string
}

export interface Loop {
  first: ReportCall
  calls: ReportCall[]
}

export interface Row {
  depth: number
  call: ReportCall
  /** Set if the row stands for a whole loop, which starts at `call`. */
  loop?: Loop
  open?: boolean
  /** Set if the call is a subagent's. */
  session?: string
}

const foldAbove = 12

export function sectionsOf({ programs, calls }: Report): Section[] {
  const parts = [
    ...programs.map((program, index) => ({
      id: program.id,
      title: program.description || `Program ${index + 1}`,
      program,
      calls: program.calls,
    })),
    ...calls.map((call) => ({ id: call.id, title: 'Direct calls', program: undefined, calls: [call] })),
  ].sort((a, b) => a.id - b.id)
  const sections: Section[] = []
  for (const part of parts) {
    const last = sections.at(-1)
    if (last && !last.program && !part.program) last.calls.push(...part.calls)
    else sections.push(part)
  }
  return sections
}

/** By step, in order. */
export function placesOf(sections: Section[]): Map<number, Place> {
  const places = new Map<number, Place>()
  function add(calls: ReportCall[], section: Section, listing?: Listing, outerLine?: number): void {
    for (const call of calls) {
      const { code, tool, calls: inner = [] } = call
      const line = outerLine ?? call.line
      places.set(call.step, { call, section, listing, line })
      if (code === undefined) add(inner, section, listing, line)
      else add(inner, section, { code, tool, calls: inner })
    }
  }
  for (const section of sections) add(section.calls, section, section.program)
  return places
}

export function applyFilter(calls: ReportCall[], { tool, status, path }: Filter): ReportCall[] {
  if (!tool && !status && !path) return calls
  return keepCalls(
    calls,
    (call) =>
      (!tool || call.tool === tool) &&
      (!status || outcomeOf(call) === status) &&
      (!path || pathsOf(call).some((own) => own.toLowerCase().includes(path.toLowerCase()))),
  )
}

/** Rows are worked out at every step, and a report's lists never change. */
const knownLoops = new WeakMap<ReportCall[], Loop[]>()

/** Splits calls wherever no line that came before comes again, which leaves each loop in one piece. */
function loopsOf(calls: ReportCall[]): Loop[] {
  const known = knownLoops.get(calls)
  if (known) return known
  const siteOf = ({ line, tool }: ReportCall): number | string => line || tool
  const lastAt = new Map(calls.map((call, index) => [siteOf(call), index]))
  const loops: Loop[] = []
  let end = -1
  for (const [index, call] of calls.entries()) {
    if (index > end) loops.push({ first: call, calls: [] })
    loops.at(-1)?.calls.push(call)
    end = Math.max(end, lastAt.get(siteOf(call)) ?? index)
  }
  knownLoops.set(calls, loops)
  return loops
}

/** A folded loop still shows its first failures, and the chosen call. */
export function rowsOf(calls: ReportCall[], opened: ReadonlySet<number>, step = 0, depth = 0): Row[] {
  const withInner = (call: ReportCall, at: number): Row[] => [
    { depth: at, call },
    ...(call.calls ? rowsOf(call.calls, opened, step, at + 1) : []),
    ...subagentRows(call, at + 1),
  ]
  const isChosen = (call: ReportCall): boolean => call.step === step || (call.calls?.some(isChosen) ?? false)
  return loopsOf(calls).flatMap((loop) => {
    if (loop.calls.length <= foldAbove) return loop.calls.flatMap((call) => withInner(call, depth))
    const open = opened.has(loop.first.step)
    const failures = loop.calls.filter((call) => outcomeOf(call) !== 'ok').slice(0, 3)
    const shown = open ? loop.calls : loop.calls.filter((call) => failures.includes(call) || isChosen(call))
    return [{ depth, call: loop.first, loop, open }, ...shown.flatMap((call) => withInner(call, depth + 1))]
  })
}

function subagentRows({ subagent }: ReportCall, depth: number): Row[] {
  if (!subagent) return []
  const { session } = subagent
  return previewCalls(stepsOf(subagent)).flatMap((call) => [{ depth, call, session }, ...subagentRows(call, depth + 1)])
}

/** The first calls and the first failures. */
export function previewCalls(calls: ReportCall[]): ReportCall[] {
  const failures = calls.filter((call) => outcomeOf(call) !== 'ok').slice(0, 3)
  return calls.filter((call, index) => index < foldAbove || failures.includes(call))
}

export function endOf({ calledAt, startedAt = calledAt, durationMs = 0 }: ReportCall): number {
  return startedAt + durationMs
}
