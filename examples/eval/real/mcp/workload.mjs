import { assertRows, readCsv } from '../files.mjs'
import { initialIssues } from './issues.mjs'

export function check() {
  const bugs = initialIssues().filter(({ state, labels }) => state === 'open' && labels.includes('bug'))
  const ownerOf = ({ assignee }) => assignee ?? 'unassigned'
  const expected = [...new Set(bugs.map(ownerOf))].sort().map((assignee) => {
    const own = bugs.filter((bug) => ownerOf(bug) === assignee)
    const urgent = own.filter(({ labels }) => labels.includes('p1'))
    return { assignee, open_bugs: String(own.length), p1: String(urgent.length) }
  })
  assertRows(
    readCsv('workload.csv').sort((a, b) => a.assignee.localeCompare(b.assignee)),
    expected,
  )
}
