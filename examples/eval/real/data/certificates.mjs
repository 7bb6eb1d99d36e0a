import { stringify } from 'yaml'
import { assertRows, readLines, write } from '../files.mjs'
import { dateOf, seeded, times } from '../random.mjs'

function hosts() {
  const random = seeded(5)
  return times(7000, (index) => ({
    hostname: `${random.pick(['web', 'db', 'cache', 'queue'])}${String(index).padStart(4, '0')}.example.net`,
    environment: random.pick(['production', 'production', 'staging', 'development']),
    owner: random.name(),
    hardware: { cores: random.pick([4, 8, 16]), memory_gb: random.pick([16, 32, 64]), serial: random.hex(10) },
    services: times(random.int(1, 3), (at) => ({
      name: random.pick(['nginx', 'postgres', 'exporter', 'envoy']),
      port: 8000 + at,
      ...(random.chance(70) && {
        tls: { issuer: 'internal-ca', auto_renew: random.chance(75), not_after: dateOf(random.int(160, 560)) },
      }),
    })),
  }))
}

export const setup = () => write('inventory/hosts.yaml', stringify({ hosts: hosts() }))

export function check() {
  const due = ({ tls }) => tls && !tls.auto_renew && tls.not_after < '2025-08-01'
  const found = hosts().filter(({ environment, services }) => environment === 'production' && services.some(due))
  assertRows(readLines('renew.txt'), found.map(({ hostname }) => hostname).sort())
}
