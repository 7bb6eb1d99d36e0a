// The life of a sandbox.
//
// A new session creates one, and a stored session connects to the one that its log names. It has a short time-out that
// is extended for as long as dsh lives, so it pauses by itself if dsh is killed. When the last harness that works in it
// closes, it is paused at once, and keeps its files.
//
// A sandbox that no log will name is deleted instead: that of a dry run, or of a session in which nothing happened.
// Such a sandbox is marked in the ledger from the start, so that a later dsh deletes it if this one cannot.
import { randomUUID } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import type { Sandbox } from 'e2b'
import { DshError } from '../../kernel/index.ts'
import type { Client, Host } from './client.ts'
import { deleteSandboxes } from './deletion.ts'
import { Ledger } from './ledger.ts'

export interface Terms {
  host: Host
  client: Client
  timeoutMs: number
}

type Claim = ReturnType<Ledger['claim']>

export async function createSandbox(terms: Terms, template: string): Promise<Lease> {
  const { host, client, timeoutMs } = terms
  const sandbox = await client.sdk.Sandbox.create(template, {
    ...client.options,
    timeoutMs,
    lifecycle: { onTimeout: host.environment.dryRun ? 'kill' : 'pause', autoResume: false },
    // By default, anybody who knows its address can reach a server that a command starts.
    network: { allowPublicTraffic: false },
    metadata: { createdBy: 'dsh' },
    // The SDK repeats a request that failed on the way, which must not make a second sandbox.
    idempotencyKey: randomUUID(),
  }).catch((error: unknown) => {
    throw client.failure(`start an E2B sandbox from the template ${template}`, error)
  })
  try {
    const ledger = new Ledger(host)
    const claim = ledger.claim(sandbox.sandboxId)
    ledger.markUnneeded(sandbox.sandboxId)
    return new Lease(terms, sandbox, claim, false)
  } catch (error) {
    await sandbox.kill().catch(() => host.warn(`The unused E2B sandbox ${sandbox.sandboxId} could not be deleted.`))
    throw error
  }
}

export function resumeSandbox(terms: Terms, id: string): Promise<Lease> {
  const { host, client, timeoutMs } = terms
  const ledger = new Ledger(host)
  return ledger.alone(id, async () => {
    const claim = ledger.claim(id)
    try {
      return new Lease(terms, await client.sdk.Sandbox.connect(id, { ...client.options, timeoutMs }), claim, true)
    } catch (error) {
      claim.release()
      if (!(error instanceof client.sdk.SandboxNotFoundError))
        throw client.failure(`resume the E2B sandbox ${id}`, error)
      throw new DshError(
        'remote-gone',
        `The E2B sandbox ${id}, which held this session's files, is gone, or E2B_API_KEY belongs to another team. The session cannot go on without it. Its log can still be read with: dsh audit`,
      )
    }
  })
}

/** One harness's hold on a running sandbox. */
export class Lease {
  readonly sandbox: Sandbox
  /** Tells this hold from every other, past or present. */
  readonly name: string
  readonly #terms: Terms
  readonly #ledger: Ledger
  readonly #claim: Claim
  readonly #timer: NodeJS.Timeout
  readonly #ended = new AbortController()
  #isNeeded: boolean
  #releasing: Promise<void> | undefined
  #extendedAt = Date.now()

  constructor(terms: Terms, sandbox: Sandbox, claim: Claim, isNeeded: boolean) {
    this.sandbox = sandbox
    this.name = claim.name
    this.#terms = terms
    this.#ledger = new Ledger(terms.host)
    this.#claim = claim
    this.#isNeeded = isNeeded
    setMaxListeners(0, this.signal)
    this.#timer = setInterval(() => void this.#extend(), terms.timeoutMs / 4).unref()
  }

  /** Aborts when the sandbox is no longer kept alive. */
  get signal(): AbortSignal {
    return this.#ended.signal
  }

  /** The names of all holds on this sandbox. */
  holders(): string[] {
    return this.#ledger.claimsOn(this.sandbox.sandboxId)
  }

  /** Says that a session's log names this sandbox, so it must outlast the harness. */
  keep(): void {
    if (!this.#isNeeded) this.#ledger.unmark(this.sandbox.sandboxId)
    this.#isNeeded = true
  }

  /** Stops extending the time-out, so that a sandbox which is of no more use to this harness does not run on. */
  lapse(): void {
    clearInterval(this.#timer)
    this.#ended.abort()
  }

  /** Pauses or deletes the sandbox, unless another harness is working in it. */
  release(): Promise<void> {
    this.#releasing ??= this.#release()
    return this.#releasing
  }

  async #release(): Promise<void> {
    const id = this.sandbox.sandboxId
    this.lapse()
    this.#claim.release()
    if (!this.#isNeeded) return deleteSandboxes(this.#terms.host, [id])
    await this.#ledger.alone(id, async () => {
      if (this.holders().length === 0) await this.#pause()
    })
  }

  async #pause(): Promise<void> {
    const { host, client, timeoutMs } = this.#terms
    try {
      await this.sandbox.pause()
    } catch (error) {
      if (error instanceof client.sdk.SandboxNotFoundError) return
      const { message } = client.failure(`pause the E2B sandbox ${this.sandbox.sandboxId}`, error)
      host.warn(`${message} It pauses by itself within ${timeoutMs / 1000} seconds.`)
    }
  }

  async #extend(): Promise<void> {
    const { host, client, timeoutMs } = this.#terms
    try {
      await this.sandbox.setTimeout(timeoutMs, { signal: this.signal, requestTimeoutMs: timeoutMs / 2 })
      this.#extendedAt = Date.now()
    } catch (error) {
      const hasStopped = error instanceof client.sdk.SandboxNotFoundError || Date.now() - this.#extendedAt > timeoutMs
      if (this.signal.aborted || !hasStopped) return
      // A network that has gone silent ends no stream, so this may be the only sign of it.
      this.lapse()
      host.warn(`The E2B sandbox ${this.sandbox.sandboxId} has stopped. To go on, start dsh with --resume.`)
    }
  }
}
