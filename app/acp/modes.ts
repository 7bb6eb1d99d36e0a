import type { SessionMode, SessionModeState } from '@agentclientprotocol/sdk'
import { DshError } from '../../kernel/index.ts'
import { type Mode, modes } from '../../seams/agent.ts'
import type { SessionController } from '../../session/controller.ts'
import type { Editor } from './editor.ts'

const everyMode: (SessionMode & { id: Mode | 'plan' })[] = [
  { id: 'read-only', name: 'Read only', description: 'Reads and searches, and changes nothing.' },
  { id: 'workspace-write', name: 'Workspace write', description: 'Changes files in the workspace, and asks for more.' },
  { id: 'full-access', name: 'Full access', description: 'Makes every call that no deny rule forbids.' },
  { id: 'plan', name: 'Plan', description: 'Stays read-only until you approve a plan.' },
]

/** The editor's menu of modes. It has one choice at a time, so plan mode is an entry beside the others. */
export class Modes {
  readonly #session: SessionController
  readonly #editor: Editor
  readonly #offersFullAccess: boolean
  #told: string

  constructor(session: SessionController, editor: Editor, modeOfFlag: Mode | undefined) {
    this.#session = session
    this.#editor = editor
    // An editor may pick a mode by itself, from its own settings, so only the one who starts dsh can put this on offer.
    this.#offersFullAccess = modeOfFlag === 'full-access' || session.agent.ownMode === 'full-access'
    this.#told = this.#current()
  }

  state(): SessionModeState {
    const hasPlanMode = this.#session.harness.ctx.get('dsh:plan') !== undefined
    const availableModes = everyMode.filter(
      ({ id }) => (id !== 'full-access' || this.#offersFullAccess) && (id !== 'plan' || hasPlanMode),
    )
    return { currentModeId: this.#current(), availableModes }
  }

  async choose(id: string): Promise<void> {
    const offered = this.state().availableModes.map((mode) => mode.id)
    if (id === 'full-access' && !this.#offersFullAccess)
      throw new DshError(
        'usage',
        'full-access is not on offer. To allow it, have the editor run: dsh acp --mode full-access',
      )
    if (!offered.includes(id)) throw new DshError('usage', `Unknown mode ${id}. The modes are ${offered.join(', ')}.`)
    const mode = modes.find((known) => known === id)
    const isPlanning = this.#current() === 'plan'
    if (isPlanning !== (id === 'plan')) await this.#session.submit({ text: isPlanning ? '/plan off' : '/plan on' })
    if (mode) this.#session.setMode(mode)
    this.announceChange()
  }

  /** Tells the editor if the mode is not the one that it last heard of, as after an approved plan. */
  announceChange(): void {
    const currentModeId = this.#current()
    if (currentModeId === this.#told) return
    this.#told = currentModeId
    this.#editor.send({ sessionUpdate: 'current_mode_update', currentModeId })
  }

  #current(): string {
    const { agent, harness } = this.#session
    return harness.ctx.get('dsh:plan')?.isOn(agent) ? 'plan' : agent.mode
  }
}
