import { constants } from 'node:os'
import { ProcessTerminal, setCapabilities, TUI } from '@earendil-works/pi-tui'
import { CallTree } from '../../base/call-tree.ts'
import { lastOf } from '../../base/events.ts'
import { type Attachment, readAttachment, withAttachments } from '../../session/attachments.ts'
import { programStatus } from '../../session/views/audit.ts'
import { type Flags, noteEngine, withSessions } from '../cli/commands/shared.ts'
import { sessionToResume, task } from '../cli/commands/task.ts'
import { Conversation } from '../conversation.ts'
import { print, warn } from '../render/style.ts'
import { spinMs } from './footer.ts'
import { type Host, Screen } from './screen.ts'

export async function terminal(given: Flags): Promise<number> {
  const { flags, id } = await sessionToResume(given)
  if (id !== undefined && (await isCutOffProgram(flags, id))) return task([], given)
  const attachments = await Promise.all((given.attach ?? []).map(readAttachment))
  // A file that cannot be sent is refused now, before a message is written for it.
  withAttachments('', attachments)
  return new Terminal(given, attachments).run(flags, id)
}

function isCutOffProgram(flags: Flags, id: string): Promise<boolean> {
  return withSessions(flags, (sessions) => {
    if (sessions.last(id, 'turn/start')) return false
    const last = new CallTree(sessions.read(id).events).roots.at(-1)
    return last !== undefined && programStatus(last) === 'interrupted'
  })
}

/** Holds the terminal from start to exit, while sessions come and go on it. */
class Terminal implements Host {
  readonly attachments: Attachment[]
  readonly #given: Flags
  readonly #tui = new TUI(new ProcessTerminal())
  /** Warnings that came while there was no screen to show them. */
  readonly #early: string[] = []
  #screen: Screen | undefined
  exit: (code: number) => void = () => {}

  constructor(given: Flags, attachments: Attachment[]) {
    this.#given = given
    this.attachments = attachments
  }

  async run(flags: Flags, id: string | undefined): Promise<number> {
    const tui = this.#tui
    // A link shows its address, so that its text cannot pass for another.
    setCapabilities({ images: null, trueColor: false, hyperlinks: false })
    const first = this.#show(await this.#connect(flags, id)).conversation
    const exited = new Promise<number>((resolve) => {
      this.exit = resolve
    })
    for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const)
      process.once(name, () => this.exit(128 + constants.signals[name]))
    process.stdin.on('error', () => this.exit(1)).on('end', () => this.exit(0))
    const restore = (): void => tui.stop()
    process.once('exit', restore)
    tui.start()
    const spin = setInterval(() => this.#screen?.conversation.busy && tui.requestRender(), spinMs)
    if (!first.problem) first.resume()
    const code = await exited
    clearInterval(spin)
    process.off('exit', restore)
    await this.#leave()
    return code
  }

  async open(wanted: string, greeting?: string): Promise<void> {
    const old = this.#screen
    if (!old || old.conversation.agent.session.header.id === wanted) return
    // Keys would go to a session that is about to close.
    this.#tui.setFocus(null)
    try {
      const { flags, id } = await sessionToResume({ ...this.#given, resume: wanted, continue: false })
      const { agent } = old.conversation
      // Plan mode's read-only is not the user's choice of mode.
      const planning = lastOf(agent.session.history, 'plan/mode')?.data.on
      const mode = planning ? flags.mode : agent.mode
      const conversation = await this.#connect({ ...flags, mode }, id)
      const { feed } = this.#show(conversation)
      feed.note(greeting ?? `This is session ${id}.`)
      if (conversation.unfinished) feed.note('Its last turn did not finish. Send a message to go on.', 'yellow')
      await old.conversation.close()
    } finally {
      this.#tui.setFocus(this.#screen ?? null)
    }
  }

  async #connect(flags: Flags, id: string | undefined): Promise<Conversation> {
    let say = (message: string): void => void this.#early.push(message)
    const options = { ...flags, profile: flags.profile ?? 'terminal', onWarning: (message: string) => say(message) }
    const conversation = await Conversation.open(options, id, () => this.#tui.requestRender())
    if (!this.#screen) noteEngine(conversation.harness, say)
    const { mask } = conversation.harness.service('secrets')
    say = (message) => {
      if (this.#screen) this.#screen.feed.note(mask(message), 'yellow')
      else warn(mask(message))
      this.#tui.requestRender()
    }
    return conversation
  }

  #show(conversation: Conversation): Screen {
    const screen = new Screen(this.#tui, conversation, this)
    for (const message of this.#early.splice(0)) screen.feed.note(message, 'yellow')
    const { problem } = conversation
    if (problem)
      screen.feed.note(`${problem}\nCommands work meanwhile, and /model PROVIDER/NAME picks another model.`, 'yellow')
    this.#screen = screen
    this.#tui.children = [screen]
    this.#tui.setFocus(screen)
    this.#tui.requestRender()
    return screen
  }

  /** Leaves the session in the scrollback without the editor, and gives the terminal back before the slow work. */
  async #leave(): Promise<void> {
    const [tui, screen] = [this.#tui, this.#screen]
    if (!screen) return
    const { conversation } = screen
    conversation.cancel()
    tui.setFocus(null)
    tui.children = [{ render: (width) => screen.rows(width, Infinity), invalidate() {} }]
    tui.requestRender()
    // Also outlasts the last frame, and keeps the release of the last key from reaching the shell.
    await tui.terminal.drainInput(500, 60)
    tui.stop()
    this.#screen = undefined
    const { header, history } = conversation.agent.session
    await conversation.close()
    if (history.length > 0) print(`To go on: dsh --resume ${header.id}`)
  }
}
