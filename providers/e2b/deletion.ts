import { messageOf } from '../../kernel/index.ts'
import { type Host, loadClient } from './client.ts'
import { Ledger } from './ledger.ts'

/** Deletes sandboxes that no session needs any more. If that fails, the user is told and it is tried again later. */
export async function deleteSandboxes(host: Host, ids: string[]): Promise<void> {
  const ledger = new Ledger(host)
  for (const id of ids) ledger.markUnneeded(id)
  for (const id of ledger.abandoned().filter((each) => ids.includes(each))) await deleteOne(host, ledger, id)
}

/** Deletes the sandboxes that an earlier dsh could not, or that it left unused because it was killed. */
export async function deleteAbandoned(host: Host): Promise<void> {
  const ledger = new Ledger(host)
  await Promise.all(ledger.abandoned().map((id) => deleteOne(host, ledger, id)))
}

async function deleteOne(host: Host, ledger: Ledger, id: string): Promise<void> {
  try {
    const { sdk, options, failure } = await loadClient(host)
    await sdk.Sandbox.kill(id, options).catch((error: unknown) => {
      throw failure('delete it', error)
    })
    ledger.unmark(id)
  } catch (error) {
    const later = 'dsh tries again when it next uses E2B.'
    host.warn(`No session needs the E2B sandbox ${id}, but it is still there. ${messageOf(error)}\n${later}`)
  }
}
