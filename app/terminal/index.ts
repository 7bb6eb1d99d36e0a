import { constants } from 'node:os'
import { setCapabilities } from '@earendil-works/pi-tui'
import { createSharedResources } from '../../base/shared-resources.ts'
import type { OpenOptions } from '../../presets/open-session.ts'
import { type Attachment, readAttachment, withAttachments } from '../../session/attachments.ts'
import type { SessionController } from '../../session/controller.ts'
import type { Unfinished } from '../../session/unfinished.ts'
import { type Flags, noteEngine, storedSession } from '../cli/commands/shared.ts'
import { work } from '../cli/commands/task.ts'
import { openInteractive } from '../cli/interactive.ts'
import { print, warn } from '../render/style.ts'
import { createDisplay } from './display.ts'
import { spinMs } from './footer.ts'
import { type Host, Screen } from './screen.ts'

const unfinishedNotes: Record<Unfinished, string> = {
  'cut-off-turn': 'The last turn was cut off. /continue finishes it. A new message or /discard gives it up.',
  'cut-off-program': 'The last program was cut off. /continue finishes it. A new message or /discard gives it up.',
  'stopped-turn': 'The last turn did not finish. Send a message to go on, or /continue.',
  'waiting-messages': 'Messages are still waiting. /continue sends them, and /discard drops them.',
}

export async function terminal(flags: Flags): Promise<number> {
  const attachments = await Promise.all((flags.attach ?? []).map(readAttachment))
  // A file that cannot be sent is refused now, before a message is written for it.
  withAttachments('', attachments)
  return new Terminal(flags, attachments).run()
}

/** Holds the terminal from start to exit, while sessions come and go on it. */
class Terminal implements Host {
  readonly attachments: Attachment[]
  readonly #flags: Flags
  readonly #tui = createDisplay()
  /** Warnings that came while there was no screen to show them. */
  #early: string[] | undefined = []
  readonly #shared = createSharedResources()
  #screen: Screen | undefined
  exit: (code: number) => void = () => {}

  constructor(flags: Flags, attachments: Attachment[]) {
    this.#flags = flags
    this.attachments = attachments
  }

  async run(): Promise<number> {
    const tui = this.#tui
    // A link shows its address, so that its text cannot pass for another.
    setCapabilities({ images: null, trueColor: false, hyperlinks: false })
    const flags = this.#flags
    const first = await this.#connect({ ...flags, stored: storedSession(flags) })
    const { problem, unfinished } = first.status()
    // Starting with --resume or --continue is a resume. Going to a session with /resume is not.
    const resumes = !problem
    // A session of programs alone is finished as `dsh run` would finish it.
    if (unfinished === 'cut-off-program' && first.agent.session.history.length === 0) {
      for (const message of this.#early ?? []) warn(message)
      this.#early = undefined
      return work(first, undefined, flags).finally(() => first.close())
    }
    this.#show(first, resumes)
    const exited = new Promise<number>((resolve) => {
      this.exit = resolve
    })
    process.once('SIGINT', () => this.exit(128 + constants.signals.SIGINT))
    for (const name of ['SIGTERM', 'SIGHUP'] as const)
      process.on(name, () => this.#suspend(128 + constants.signals[name]))
    // A terminal that is closed may end the input before its SIGHUP arrives.
    process.stdin.on('error', () => this.#suspend(1)).on('end', () => this.#suspend(0))
    const restore = (): void => tui.stop()
    process.once('exit', restore)
    tui.start()
    const spin = setInterval(() => this.#isAtWork() && tui.requestRender(), spinMs)
    if (resumes) first.resumeInBackground()
    const code = await exited
    clearInterval(spin)
    process.off('exit', restore)
    await this.#leave()
    return code
  }

  async open(wanted: string | undefined, greeting?: string): Promise<void> {
    const old = this.#screen
    if (!old || old.session.id === wanted) return
    // Keys would go to a session that is about to close.
    this.#tui.setFocus(null)
    try {
      this.#early = []
      const { model, mode } = old.session.agent
      const session = await this.#connect(
        wanted === undefined
          ? { ...this.#flags, model, mode }
          : { ...this.#flags, flagsAre: 'defaults', stored: { prefix: wanted } },
      )
      this.#show(session, false, greeting ?? (wanted ? `This is session ${session.id}.` : 'This is a new session.'))
      await old.session.close()
    } finally {
      this.#early = undefined
      this.#tui.setFocus(this.#screen ?? null)
    }
  }

  /** Whether the screen shows a time that is running. */
  #isAtWork(): boolean {
    const session = this.#screen?.session
    return session !== undefined && (session.busy || session.status().running.length > 0)
  }

  #suspend(exitCode: number): void {
    this.#screen?.session.suspend()
    this.exit(exitCode)
  }

  async #connect(options: Omit<OpenOptions, 'onWarning'>): Promise<SessionController> {
    let mask = (text: string): string => text
    const onWarning = (message: string): void => this.#warn(mask(message))
    const session = await openInteractive({ profile: 'terminal', ...options, shared: this.#shared, onWarning })
    mask = session.harness.service('secrets').mask
    session.onChange(() => this.#tui.requestRender())
    if (!this.#screen) noteEngine(session.harness, onWarning)
    return session
  }

  #warn(message: string): void {
    if (this.#early) this.#early.push(message)
    else if (this.#screen) this.#screen.feed.note(message, 'yellow')
    else warn(message)
    if (this.#screen) this.#tui.requestRender()
  }

  #show(session: SessionController, resumes: boolean, greeting?: string): void {
    const screen = new Screen(this.#tui, session, this)
    const { unfinished } = session.status()
    if (greeting) screen.feed.note(greeting)
    const notes = [...(this.#early ?? []), ...(unfinished && !resumes ? [unfinishedNotes[unfinished]] : [])]
    for (const note of notes) screen.feed.note(note, 'yellow')
    this.#early = undefined
    this.#screen = screen
    this.#tui.children = [screen]
    this.#tui.setFocus(screen)
    this.#tui.requestRender()
  }

  /** Leaves the session in the scrollback without the editor, and gives the terminal back before the slow work. */
  async #leave(): Promise<void> {
    const tui = this.#tui
    const screen = this.#screen
    if (!screen) return
    const { session } = screen
    const closed = session.close()
    // The system stops a process that resets a terminal while another job holds it.
    await screen.editorClosed
    tui.setFocus(null)
    tui.children = [{ render: (width) => screen.rows(width, Infinity), invalidate() {} }]
    tui.requestRender()
    // Also outlasts the last frame, and keeps the release of the last key from reaching the shell.
    await tui.terminal.drainInput(500, 60)
    tui.stop()
    this.#screen = undefined
    await closed
    if (session.agent.session.lastSeq > 0) print(`To go on: dsh --resume ${session.id}`)
  }
}
