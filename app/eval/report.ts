import { table } from '../render/table.ts'
import type { Outcome } from './attempt.ts'

export interface Result extends Outcome {
  task: string
  preset: string
  model: string
  sequential: boolean
  family?: string
}

const measures = ['requests', 'inputTokens', 'outputTokens', 'cacheReadTokens', 'timeMs'] as const
type Measures = Record<(typeof measures)[number], number>

interface Total extends Measures {
  /** `all`, `sequential`, `other`, or the name of a family. */
  group: string
  preset: string
  tasks: number
  successes: number
}

/** What the preset `code` used, divided by what `standard` used. */
interface Ratio {
  group: string
  requests: number
  inputTokens: number
}

export interface Report {
  scripted: boolean
  label: string
  runs: (Result & { reused: boolean })[]
  totals: Total[]
  ratios: Ratio[]
  unfinished: { task: string; preset: string }[]
}

/** Over the tasks that every preset has finished, and whose replays went as recorded, so that the sums can be compared. */
export function totalsOf(runs: Result[], presets: string[]): Total[] {
  const whole = runs.filter(
    ({ task }) => runs.filter((run) => run.task === task && !run.diverged).length === presets.length,
  )
  const sequential = whole.filter((run) => run.sequential)
  const other = whole.filter((run) => !run.sequential)
  const groups: [Total['group'], Result[]][] = [['all', whole]]
  if (sequential.length > 0 && other.length > 0) groups.push(['sequential', sequential], ['other', other])
  for (const family of new Set(whole.flatMap((run) => run.family ?? [])))
    groups.push([family, whole.filter((run) => run.family === family)])
  return groups.flatMap(([group, members]) =>
    presets.map((preset) => {
      const own = members.filter((run) => run.preset === preset)
      const sums = Object.fromEntries(measures.map((key) => [key, own.reduce((sum, run) => sum + run[key], 0)]))
      const successes = own.filter((run) => run.success).length
      return { group, preset, tasks: own.length, successes, ...(sums as Measures) }
    }),
  )
}

export function ratiosOf(totals: Total[]): Ratio[] {
  return totals.flatMap(({ group, preset, requests, inputTokens }) => {
    const standard = totals.find((other) => other.group === group && other.preset === 'standard')
    if (preset !== 'code' || !standard?.inputTokens) return []
    return { group, requests: requests / standard.requests, inputTokens: inputTokens / standard.inputTokens }
  })
}

const isFigure = (column: number): boolean => column >= 2

export function reportText({ scripted, label, runs, totals, ratios, unfinished }: Report): string {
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
  const ratioRows = ratios.map((ratio) => [ratio.group, '', ratio.requests.toFixed(2), ratio.inputTokens.toFixed(2)])
  const compared =
    ratios.length > 0 ? [table([['code ÷ standard', '', 'Requests', 'Tokens in'], ...ratioRows], isFigure)] : []
  return [label, table(shown, isFigure), ...compared, ...notes].join('\n\n')
}
