// A catalogue of services, in the file format of the memory server.
import { jsonLinesOf, write } from '../files.mjs'
import { seeded, times } from '../random.mjs'

const teams = ['atlas', 'beacon', 'comet', 'delta', 'ember', 'fjord'].map((name) => `team-${name}`)
const domains = 'auth ledger catalog search billing email cart pricing media tax fraud shipping'.split(' ')
const roles = 'db cache queue store api worker sync gateway admin reports'.split(' ')

export const graphFile = `${process.env.DSH_STATE}/memory.jsonl`

export function initialGraph() {
  const random = seeded(8)
  const services = roles.flatMap((role) => domains.map((domain) => `${domain}-${role}`))
  const entity = (name, entityType, observations) => ({ type: 'entity', name, entityType, observations })
  const relation = (from, relationType, to) => ({ type: 'relation', from, to, relationType })
  const dependenciesOf = (index) =>
    new Set(index < domains.length ? [] : times(random.int(1, 2), () => services[random.int(0, index - 1)]))
  return [
    ...teams.map((name) => entity(name, 'team', [`Lead: ${random.name()}`])),
    ...services.map((name) =>
      entity(name, 'service', [
        `Language: ${random.pick(['Go', 'Python', 'TypeScript', 'Java'])}`,
        `Tier: ${random.int(1, 3)}`,
        `Runbook: https://wiki.example.com/runbooks/${name}`,
      ]),
    ),
    ...services.map((name) => relation(random.pick(teams), 'owns', name)),
    ...services.flatMap((name, index) => [...dependenciesOf(index)].map((to) => relation(name, 'depends_on', to))),
  ]
}

export const setup = () => write(graphFile, jsonLinesOf(initialGraph()))
