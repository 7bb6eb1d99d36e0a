// What an answer of "always" puts in approvals.json, and which later calls that covers.
import { coversHost } from '../../base/hosts.ts'
import type { Escalation, Question } from '../../seams/tools.ts'
import { asksOnlyForHosts, withCompanions } from './hosts.ts'

export interface Grant {
  workspace: string
  tool: string
  path?: string
  command?: string
  escalate?: Omit<Escalation, 'reason'>
  subject?: string
}

/** The entries that could be saved for a question. Any one kind of them answers it. */
export interface Keepable {
  exact?: Grant
  prefix?: Grant & { prefix: string }
  hosts?: { workspace: string; host: string }[]
}

/**
 * `onlyHosts` says that nothing but the call's `escalate` needs approval, so that kept hosts can answer for it.
 * `reached` are the hosts that a running command wants. Such a question is about them alone.
 */
export async function keepableFor(grant: Grant, onlyHosts: boolean, reached?: string[]): Promise<Keepable> {
  const { workspace, command, escalate } = grant
  const entries = (hosts: string[]): Keepable['hosts'] => hosts.map((host) => ({ workspace, host }))
  if (reached) return { hosts: entries(reached) }
  const prefix = command && (await import('./prefixes.ts')).prefixOf(command)
  return {
    exact: grant,
    prefix: prefix ? { ...grant, command: undefined, prefix } : undefined,
    hosts:
      escalate && asksOnlyForHosts(escalate) && onlyHosts ? entries(withCompanions(escalate.hosts ?? [])) : undefined,
  }
}

export function scopesOf({ prefix, hosts }: Keepable): NonNullable<Question['scopes']> {
  return [
    ...(prefix ? [{ scope: 'prefix' as const, covers: prefix.prefix }] : []),
    ...(hosts ? [{ scope: 'host' as const, covers: hosts.map(({ host }) => host).join(', ') }] : []),
  ]
}

export function entriesFor({ exact, prefix, hosts = [] }: Keepable, { scope }: { scope?: string }): unknown[] {
  if (scope === 'prefix') return [prefix]
  return scope === 'host' || !exact ? hosts : [exact]
}

export function isKept({ exact, prefix, hosts }: Keepable, saved: Record<string, unknown>[]): boolean {
  const wanted = [exact, prefix].map((entry) => JSON.stringify(entry))
  if (saved.some((entry) => wanted.includes(JSON.stringify(entry)))) return true
  const hasHost = ({ workspace, host }: { workspace: string; host: string }): boolean =>
    saved.some(
      (entry) => entry.workspace === workspace && typeof entry.host === 'string' && coversHost(entry.host, host),
    )
  return hosts?.every(hasHost) ?? false
}
