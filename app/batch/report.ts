import { dirname } from 'node:path'
import { printablePath } from '../../base/printable-path.ts'
import { brief, plural } from '../../base/text.ts'
import { table } from '../render/table.ts'
import type { Result } from './results.ts'

const namedFiles = 3
const shownProblems = 20

export interface Row {
  name: string
  result: Result
  /** The file that holds its diff or, in a dry run, the diff itself. */
  diff?: string
}

export function outcomeOf({ status, by, session }: Result): string {
  if (status === 'unfinished') return session ? 'unfinished' : 'not started'
  if (status === 'passed') return by === 'model' ? 'passed, by the model' : 'passed'
  return status.toUpperCase()
}

export function reportJson(rows: Row[]): object {
  const tasks = rows.map(({ name, diff, result: { claim, heldBy, session = null, ...rest } }) => {
    return { name, ok: rest.status === 'passed', session, ...rest, diff }
  })
  return { tasks }
}

export function reportText(rows: Row[]): string {
  const cells = rows.map(({ name, result }) => [
    name,
    outcomeOf(result),
    namesOf(result.changed),
    result.tokens.toLocaleString('en-US'),
    result.session ? `dsh audit ${result.session}` : '',
  ])
  const troubled = rows.filter(({ result }) => result.problem !== undefined)
  const problems = troubled.map(({ name, result }) => `${name}: ${result.problem?.trim().replaceAll('\n', '\n  ')}`)
  if (problems.length > shownProblems)
    problems.splice(shownProblems, Infinity, `${problems.length - shownProblems} more are in the output of --json.`)
  const heading = ['Task', 'Outcome', 'Changed', 'Tokens', 'Audit']
  return [table([heading, ...cells], (column) => column === 3), ...problems, totalsOf(rows)].join('\n\n')
}

/** What the user can do next, one sentence each. */
export function adviceOn(rows: Row[]): string[] {
  const has = (test: (result: Result) => unknown): boolean => rows.some(({ result }) => test(result))
  const diff = rows.find((row) => row.diff !== undefined && row.result.changed.length > 0)?.diff
  return [
    diff && `The diffs are in ${dirname(diff)}. --json gives each task's diff and workspace.`,
    has(({ host }) => host) && 'Logs stay with the workers, so run dsh audit there. --json names the host of each.',
    has(({ status }) => status === 'failed' || status === 'interrupted') &&
      'To start the failed tasks afresh, add --again failed.',
    has(({ status }) => status === 'unfinished') && 'To go on with the unfinished tasks, run the same command again.',
  ].filter((line) => typeof line === 'string')
}

function namesOf(paths: string[]): string {
  const names = paths.slice(0, namedFiles).map((path) => brief(printablePath(path), 40))
  return paths.length > namedFiles ? `${names.join(', ')} and ${paths.length - namedFiles} more` : names.join(', ')
}

function totalsOf(rows: Row[]): string {
  const results = rows.map(({ result }) => result)
  const counts = (['passed', 'failed', 'interrupted', 'unfinished'] as const).flatMap((wanted) => {
    const count = results.filter(({ status }) => status === wanted).length
    return count > 0 ? `${count} ${wanted}` : []
  })
  const tokens = results.reduce((sum, result) => sum + result.tokens, 0)
  const cost = results.reduce((sum, result) => sum + result.cost, 0)
  const spent = `${tokens.toLocaleString('en-US')} tokens${cost > 0 ? `, cost ${cost.toFixed(4)}` : ''}`
  return `${plural(rows.length, 'task')}: ${counts.join(', ')}. ${spent}.`
}
