import { assertRows, readJsonLines } from '../files.mjs'
import { initialIssues } from './issues.mjs'

const body = 'Closing as we have not heard back. Please reopen if this still happens.'

export function check() {
  const stale = initialIssues().filter(
    ({ state, labels, updated_at }) =>
      state === 'open' && labels.includes('needs-info') && !labels.includes('p1') && updated_at < '2025-05-01',
  )
  const changes = readJsonLines(`${process.env.DSH_STATE}/changes.jsonl`).sort((a, b) => a.number - b.number)
  assertRows(
    changes.filter((change) => change.body),
    stale.map(({ number }) => ({ number, body })),
  )
  assertRows(
    changes.filter((change) => !change.body),
    stale.map(({ number }) => ({ number, state: 'closed' })),
  )
}
