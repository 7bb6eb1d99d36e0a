import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { codeOf, DshError } from '../../kernel/index.ts'
import { claims, lock, writeClaim } from '../log/lock.ts'
import type { Host } from './client.ts'

/**
 * What every dsh with this home knows about sandboxes, beyond what the logs say: who is working in one right now, and
 * which ones no session needs. A claim ends with its process, however that dies.
 */
export class Ledger {
  readonly #claims: string
  readonly #locks: string
  readonly #unneeded: string
  readonly #warn: Host['warn']

  constructor({ environment, warn }: Host) {
    this.#claims = join(environment.home, 'e2b/claims')
    this.#locks = join(environment.home, 'e2b/locks')
    this.#unneeded = join(environment.home, 'e2b/unneeded')
    this.#warn = warn
  }

  claim(id: string): { name: string; release(): void } {
    return writeClaim(this.#claims, checked(id), this.#warn)
  }

  /** The names of the claims on a sandbox. A session and its forks may be open at the same time. */
  claimsOn(id: string): string[] {
    return claims(this.#claims).flatMap((claim) => (claim.id === id ? claim.name : []))
  }

  /** Runs `work` while nobody else does so for this sandbox, so that one dsh cannot pause it as another arrives. */
  async alone<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
    const unlock = await this.#lock(checked(id))
    return work().finally(unlock)
  }

  markUnneeded(id: string): void {
    mkdirSync(this.#unneeded, { recursive: true, mode: 0o700 })
    writeFileSync(join(this.#unneeded, checked(id)), '')
  }

  unmark(id: string): void {
    rmSync(join(this.#unneeded, checked(id)), { force: true })
  }

  /** The sandboxes that are to be deleted: no session needs them, and nobody is working in them. */
  abandoned(): string[] {
    const isMarked = (id: string): boolean => existsSync(join(this.#unneeded, id))
    const marked = existsSync(this.#unneeded) ? readdirSync(this.#unneeded).filter(isId) : []
    // A holder may have removed its mark and left since the folder was read, so the mark is looked at last.
    return marked.filter((id) => this.claimsOn(id).length === 0 && isMarked(id))
  }

  async #lock(id: string): Promise<() => void> {
    for (;;) {
      try {
        return lock(this.#locks, id, this.#warn)
      } catch (error) {
        if (codeOf(error) !== 'session-locked') throw error
      }
      // Two that try at the same moment both lose, so they wait for different times.
      await delay(20 + Math.random() * 80)
    }
  }
}

const isId = (name: string): boolean => /^[\w-]+$/.test(name)

/** An id comes from a log or from the network, and becomes the name of a file. */
function checked(id: string): string {
  if (isId(id)) return id
  throw new DshError('remote-failed', `${JSON.stringify(id)} is not the id of an E2B sandbox.`)
}
