import { presetNames } from '../../presets/configure.ts'
import type { OpenOptions } from '../../presets/open-session.ts'
import { skippedForTrust } from '../../presets/trust.ts'
import type { SessionController } from '../../session/controller.ts'
import type { SessionPool } from '../../session/pool.ts'
import { openInteractive } from '../cli/interactive.ts'
import type { Setup } from './api.ts'

/** Tells what the agent of a session has to work with at present. It takes no session for writing. */
export class Setups {
  readonly #pool: SessionPool
  readonly #options: OpenOptions
  /** By preset, a session that is never written to. It stands for the stored sessions that are not open here. */
  readonly #blanks = new Map<string, Promise<SessionController>>()

  constructor(pool: SessionPool, options: OpenOptions) {
    this.#pool = pool
    this.#options = options
  }

  /** Without an id, it is that of a new session with the chosen preset. */
  async of(id?: string, chosenPreset?: string): Promise<Setup> {
    const { blank } = this.#pool
    const isKnown = chosenPreset && presetNames(blank.harness.environment).includes(chosenPreset)
    const preset = id ? this.#pool.status(id).preset : isKnown ? chosenPreset : blank.status().preset
    const { harness, agent } = (id && this.#pool.peek(id)) || (await this.#blankOf(preset))
    const rows = harness.service('rows')
    await rows.refresh()
    const tools = harness.service('tools')
    await tools.refresh(agent)
    const problems = skippedForTrust(harness.environment)
    harness.ctx.emit('problems/present', problems)
    const rejected = rows.rejected?.() ?? []
    return {
      preset,
      sdk: await tools.declare(tools.list(agent)),
      rows: [...rows.list().filter((row) => !rejected.some((other) => other.id === row.id)), ...rejected],
      problems: [...new Set(problems)],
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#blanks.values()].map(async (blank) => (await blank).close()))
  }

  async #blankOf(preset: string): Promise<SessionController> {
    if (preset === this.#pool.blank.status().preset) return this.#pool.blank
    const blank = this.#blanks.get(preset) ?? openInteractive({ ...this.#options, preset, inspectOnly: true })
    this.#blanks.set(preset, blank)
    blank.catch(() => this.#blanks.delete(preset))
    return blank
  }
}
