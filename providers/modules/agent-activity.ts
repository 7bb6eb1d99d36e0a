import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { isAlive } from '../pid.ts'

/**
 * The periods in which an agent can change a workspace. Each is a file named `TIME.PID.RANDOM`, so that another dsh,
 * or the next one after a crash, does not take the agent's changes for the user's.
 */
export class AgentActivity {
  readonly #folder: string
  readonly #own = new Set<string>()

  constructor(folder: string) {
    this.#folder = folder
  }

  /** When the earliest open period began. */
  get since(): number {
    return Math.min(...[...this.#own, ...this.#shared()].map((name) => Number.parseInt(name, 10)))
  }

  /** Returns what closes the period. Only a `shared` one touches the disk. */
  open(shared: boolean): () => void {
    // A file's time lags the clock by up to one tick of the kernel.
    const name = `${Date.now() - 10}.${process.pid}.${randomUUID()}`
    this.#own.add(name)
    if (shared) {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 })
      writeFileSync(join(this.#folder, name), '')
    }
    return () => {
      this.#own.delete(name)
      if (shared) rmSync(join(this.#folder, name), { force: true })
    }
  }

  /** Closes the periods of processes that died. Call it only after every module has been checked against them. */
  closeAbandoned(): void {
    for (const name of this.#abandoned()) rmSync(join(this.#folder, name), { force: true })
  }

  #abandoned(): string[] {
    return this.#shared().filter((name) => !isAlive(Number(name.split('.')[1])))
  }

  #shared(): string[] {
    return existsSync(this.#folder) ? readdirSync(this.#folder) : []
  }
}
