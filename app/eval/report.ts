import type { Outcome } from './attempt.ts'

export interface Result extends Outcome {
  task: string
  preset: string
  model: string
  sequential: boolean
}

const measures = ['requests', 'inputTokens', 'outputTokens', 'cacheReadTokens', 'timeMs'] as const
type Measures = Record<(typeof measures)[number], number>

interface Total extends Measures {
  group: 'all' | 'sequential' | 'other'
  preset: string
  tasks: number
  successes: number
}

export interface Report {
  scripted: boolean
  label: string
  runs: (Result & { reused: boolean })[]
  totals: Total[]
  unfinished: { task: string; preset: string }[]
}

/** Over the tasks that every preset has finished, so that the sums can be compared. */
export function totalsOf(runs: Result[], presets: string[]): Total[] {
  const whole = runs.filter(({ task }) => runs.filter((run) => run.task === task).length === presets.length)
  const sequential = whole.filter((run) => run.sequential)
  const other = whole.filter((run) => !run.sequential)
  const groups: [Total['group'], Result[]][] = [['all', whole]]
  if (sequential.length > 0 && other.length > 0) groups.push(['sequential', sequential], ['other', other])
  return groups.flatMap(([group, members]) =>
    presets.map((preset) => {
      const own = members.filter((run) => run.preset === preset)
      const sums = Object.fromEntries(measures.map((key) => [key, own.reduce((sum, run) => sum + run[key], 0)]))
      const successes = own.filter((run) => run.success).length
      return { group, preset, tasks: own.length, successes, ...(sums as Measures) }
    }),
  )
}

export function reportText({ scripted, label, runs, totals, unfinished }: Report): string {
  const figures = (of: Measures): string[] => [
    ...[of.requests, of.inputTokens, of.outputTokens].map((count) => count.toLocaleString('en-US')),
    of.cacheReadTokens.toLocaleString('en-US'),
    `${(of.timeMs / 1000).toFixed(1)} s`,
  ]
  const rows = [
    ['Task', 'Preset', 'Success', 'Requests', 'Tokens in', 'Tokens out', 'Cache hits', 'Time'],
    ...runs.map((run) => [run.task, run.preset, run.success ? 'yes' : 'NO', ...figures(run)]),
    [],
    ...totals.map((sum) => [`Total, ${sum.group}`, sum.preset, `${sum.successes}/${sum.tasks}`, ...figures(sum)]),
  ]
  const notes = runs
    .filter((run) => !run.success)
    .map((run) => `${run.task} (${run.preset}): ${run.problem}\n  See: dsh audit ${run.session}`)
  if (unfinished.length > 0)
    notes.push(
      `Runs without a result: ${unfinished.length}. The totals leave out their tasks. Run this again to go on.`,
    )
  // With no model there is no cache, and the time leaves out what would take the longest.
  const shown = scripted ? rows.map((row) => row.slice(0, -2)) : rows
  return [label, table(shown), ...notes].join('\n\n')
}

function table(rows: string[][]): string {
  const widths = (rows[0] ?? []).map((_, at) => Math.max(...rows.map((row) => row[at]?.length ?? 0)))
  const pad = (cell: string, at: number): string => cell[at < 2 ? 'padEnd' : 'padStart'](widths[at] ?? 0)
  return rows.map((row) => row.map(pad).join('  ')).join('\n')
}
