import { assertRows, readLines } from '../files.mjs'
import { initialGraph } from './graph.mjs'

export function check() {
  const dependencies = initialGraph().filter(({ relationType }) => relationType === 'depends_on')
  const affected = new Set(['ledger-db'])
  // The loop also visits what is added to the set meanwhile.
  for (const service of affected) for (const { from, to } of dependencies) if (to === service) affected.add(from)
  affected.delete('ledger-db')
  assertRows(readLines('affected.txt'), [...affected].sort())
}
