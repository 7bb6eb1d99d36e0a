// What `--remote` changes, for each kind of address.
import { DshError } from '../kernel/index.ts'
import { isE2bAddress, parseE2bAddress } from '../providers/e2b/address.ts'
import { deleteSandboxes } from '../providers/e2b/deletion.ts'
import { parseAddress } from '../providers/ssh/address.ts'
import type { Harness } from '../seams/harness.ts'
import type { SessionHeader } from '../seams/session.ts'
import type { ComposedRow, Patch } from './layers.ts'

export { releaseSandboxesOnSignal } from '../providers/e2b/signals.ts'

/** The one spelling of an address that sessions record. Throws if it is not an address. */
export function canonicalAddress(given: string): string {
  return (isE2bAddress(given) ? parseE2bAddress(given) : parseAddress(given)).url
}

/** The sandbox and the snapshots work on this machine's files only. */
export function remoteRows(address: string): Patch {
  const kind = isE2bAddress(address) ? 'e2b' : 'ssh'
  return {
    subprocess: { use: `${kind}-subprocess` },
    fs: { use: `${kind}-fs` },
    sandbox: { disabled: true },
    snapshots: { disabled: true },
  }
}

const sshSettings = ['args', 'maxSessions']
const e2bSettings = ['timeoutSeconds', 'maxCommands']
const remoteSettings = [...sshSettings, ...e2bSettings, 'ripgrep']

/** For each plugin, the settings of its row that are meant for another plugin. */
const foreignSettings = new Map([
  ['subprocess', remoteSettings],
  ['fs', remoteSettings],
  ['overlay-fs', remoteSettings],
  ['ssh-subprocess', e2bSettings],
  ['e2b-subprocess', sshSettings],
])

/** One file of configuration serves runs on this machine, over SSH and in E2B. */
export function withoutOtherRemotesSettings(row: ComposedRow): ComposedRow {
  const foreign = foreignSettings.get(row.use)
  if (!foreign) return row
  return { ...row, config: Object.fromEntries(Object.entries(row.config).filter(([key]) => !foreign.includes(key))) }
}

/** The sandbox in which a stored session goes on, if it has one. Without its id, a fresh one would be taken. */
export function remoteIdOf({ id, remote, remoteId }: SessionHeader): string | undefined {
  if (remoteId || !remote || !isE2bAddress(remote)) return remoteId
  throw new DshError('remote-gone', `Session ${id} works in ${remote}, but its log names no sandbox. Start a new one.`)
}

/** Deletes the sandboxes of these sessions, except those that a session which still exists works in. */
export async function deleteSandboxesOf(harness: Harness, deleted: SessionHeader[]): Promise<void> {
  // A dry run's sandbox went when the run ended.
  const ids = new Set(deleted.flatMap(({ remoteId, dryRun }) => (remoteId && !dryRun ? remoteId : [])))
  if (ids.size === 0) return
  for (const { header } of harness.service('sessions').list()) ids.delete(header.remoteId ?? '')
  const warn = (message: string): void => harness.ctx.emit('warning', message)
  await deleteSandboxes({ environment: harness.environment, secrets: harness.service('secrets'), warn }, [...ids])
}
