// Names of hosts, as rules, `escalate.hosts` and saved approvals give them: `example.com`, `*.example.com:8080`, `[::1]`.
import type { Destination } from '../../seams/subprocess.ts'
import type { Escalation } from '../../seams/tools.ts'

/** One install needs all the hosts of its registry, so they are asked for together. */
const registries = [
  ['pypi.org', 'files.pythonhosted.org'],
  ['index.crates.io', 'static.crates.io', 'crates.io'],
  ['proxy.golang.org', 'sum.golang.org'],
  ['registry.yarnpkg.com', 'registry.npmjs.org'],
  ['rubygems.org', 'index.rubygems.org'],
]

export function withCompanions(hosts: string[]): string[] {
  return [...new Set(hosts.flatMap((host) => [host, ...(registries.find(([first]) => first === host) ?? [])]))]
}

/** Whether a command asks to run with no sandbox at all. */
export function leavesSandbox(escalate: Escalation | undefined): boolean {
  return escalate !== undefined && !escalate.network && !escalate.paths?.length && escalate.hosts === undefined
}

/** Whether hosts are all that a command asks for. */
export function asksOnlyForHosts({ hosts, network, paths, expose }: Escalation | Omit<Escalation, 'reason'>): boolean {
  return Boolean(hosts?.length) && !network && !paths?.length && !expose
}

export function describeDestination({ hostname, port }: Destination): string {
  return port === 80 || port === 443 ? hostname : `${hostname}:${port}`
}
