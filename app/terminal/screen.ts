import { type Component, isKeyRelease, type KeyId, matchesKey, type TUI } from '@earendil-works/pi-tui'
import { messageOf } from '../../kernel/index.ts'
import type { CommandResult } from '../../seams/commands.ts'
import { type Attachment, splitAttachments, withAttachments } from '../../session/attachments.ts'
import type { SessionController } from '../../session/controller.ts'
import { plain } from '../render/plain.ts'
import { Answers } from './answers.ts'
import { ringForAttention } from './bell.ts'
import { registerTerminalCommands } from './commands.ts'
import { completer } from './complete.ts'
import { Dialogs } from './dialogs.ts'
import { lendTerminal } from './display.ts'
import { MessageEditor, restoreTabs } from './editor.ts'
import { editExternally } from './external-editor.ts'
import { Feed } from './feed.ts'
import { activityRows, attachmentRows, problemRows, statusRows, waitingRows } from './footer.ts'
import { pastInputs } from './history.ts'
import { logIn } from './login.ts'
import { SubagentCalls } from './subagents.ts'
import { clip, editorTheme, paint } from './theme.ts'
import { confirmUndo } from './undo.ts'

export interface Host {
  /** Files for the next message. */
  attachments: Attachment[]
  /** Goes to a session, or without an id to a new one. */
  open(id: string | undefined, greeting?: string): Promise<void>
  exit(code: number): void
}

const keyHelp = `Enter sends, or steers a turn · Tab or Alt-Enter queues · Ctrl-J new line
Esc cancels · @ completes a file · !command runs it · Shift-Tab mode
↑ history · Ctrl-R searches it · Ctrl-G $EDITOR · Ctrl-O whole output
Ctrl-Z suspends · Ctrl-D exits`

/** One session on the terminal: draws it, and turns keys into what it does. */
export class Screen implements Component {
  readonly feed = new Feed()
  readonly dialogs = new Dialogs(() => this.#tui.requestRender())
  readonly session: SessionController
  readonly attachments: Attachment[]
  /** Resolves once no external editor holds the terminal. */
  editorClosed: Promise<unknown> = Promise.resolve()
  readonly #tui: TUI
  readonly #host: Host
  readonly #editor: MessageEditor
  readonly #answers: Answers
  readonly #subagents: SubagentCalls
  /** Oldest first. */
  readonly #history: string[] = []
  #unfolded = false
  #leaving = false
  #empty = true

  constructor(tui: TUI, session: SessionController, host: Host) {
    this.#tui = tui
    this.#host = host
    this.session = session
    this.attachments = host.attachments
    this.#answers = new Answers(session)
    this.#subagents = new SubagentCalls(session)
    const { harness } = session
    this.#editor = new MessageEditor(tui, editorTheme, { paddingX: 1, autocompleteMaxVisible: 9 })
    this.#editor.setAutocompleteProvider(completer(harness))
    this.#editor.onSubmit = (text) => this.#attempt(this.#send(restoreTabs(text), false))
    this.#editor.onChange = (text) => {
      if (this.#empty && text !== '') this.#answers.beginText()
      this.#empty = text === ''
    }
    for (const text of pastInputs(harness)) this.#remember(text)
    this.feed.note(
      `dsh in ${harness.environment.remote ?? harness.environment.cwd}\nDescribe a task, or type /help.`,
      'dim',
    )
    for (const event of session.events()) this.feed.add(event)
    session.onEvent((event) => {
      this.feed.add(event)
      if (event.type === 'turn/end' && event.data.code === 'model-auth')
        this.feed.note('/login takes another key, and /continue then tries again.', 'yellow')
      tui.requestRender()
    })
    registerTerminalCommands(this)
    ringForAttention(session)
  }

  invalidate(): void {}

  render(width: number): string[] {
    const { dialogs } = this
    const status = this.session.status()
    const question = this.#answers.show(dialogs.isOpen ? [] : status.questions)
    this.#editor.focused = !dialogs.isOpen
    const footer = [
      ...(question ? waitingRows(question, !this.#empty && this.#answers.isHeld, width) : []),
      ...activityRows(status, width),
      ...(dialogs.isOpen ? dialogs.rows(width) : problemRows(status, width)),
      ...attachmentRows(this.attachments, status, width),
      ...this.#editor.render(Math.max(width, 8)),
      ...(this.#leaving
        ? [paint('Press Ctrl-C again to exit.', 'yellow')]
        : statusRows(status, this.feed.transcript, width)),
    ]
    return [...this.rows(width, this.#tui.terminal.rows - footer.length - 3), ...footer.map((row) => clip(row, width))]
  }

  /** The session without the editor. */
  rows(width: number, height: number): string[] {
    return this.feed.rows({
      width,
      height: Math.max(6, height),
      busy: this.session.busy,
      unfolded: this.#unfolded,
      subagents: this.#subagents,
    })
  }

  handleInput(data: string): void {
    if (isKeyRelease(data)) return
    const is = (key: KeyId): boolean => matchesKey(data, key)
    const editor = this.#editor
    const completing = editor.isShowingAutocomplete()
    const leaving = this.#leaving
    this.#leaving = false
    // Process 0 is the whole process group, as when the terminal itself sends it. The call returns after `fg`.
    if (is('ctrl+z')) this.#attempt(lendTerminal(this.#tui, () => process.kill(0, 'SIGTSTP')))
    else if (this.dialogs.isOpen) this.dialogs.handleInput(data)
    else if (is('ctrl+c')) this.#interrupt(leaving)
    else if (is('ctrl+d') && this.#empty) this.#host.exit(0)
    else if (is('ctrl+o')) this.#unfolded = !this.#unfolded
    else if (is('ctrl+r')) this.#attempt(this.#searchHistory())
    else if (is('ctrl+g')) this.#attempt(this.#editExternally())
    else if (is('shift+tab')) this.#attempt(this.#switchMode())
    else if (is('escape') && !completing) this.#cancel()
    else if (is('alt+enter') || (is('tab') && !completing && this.session.busy)) {
      const text = editor.getExpandedText().trim()
      editor.setText('')
      this.#attempt(this.#send(text, true))
    } else editor.handleInput(data)
  }

  /** Shows the failure of work that a key began. */
  #attempt(work: Promise<unknown>): void {
    void work.catch((error) => this.feed.note(messageOf(error), 'red')).finally(() => this.#tui.requestRender())
  }

  #interrupt(again: boolean): void {
    if (!this.#empty) this.#editor.setText('')
    else if (again) this.#host.exit(130)
    else {
      this.#cancel()
      this.#leaving = this.#empty
    }
  }

  #cancel(): void {
    if (!this.session.busy) return
    const unsent = this.session.cancel().map(splitAttachments)
    this.#putBack(
      unsent.map(({ text }) => text),
      unsent.flatMap(({ files }) => files),
    )
  }

  #putBack(texts: string[], files: Attachment[]): void {
    this.attachments.unshift(...files)
    if (texts.length > 0) this.#setText([...texts, this.#editor.getExpandedText()].filter(Boolean).join('\n\n'))
  }

  #setText(text: string): void {
    this.#editor.setText(plain(text))
    this.#answers.disownText()
  }

  #remember(text: string): void {
    if (text !== '') this.#history.push(text)
    this.#editor.addToHistory(text)
  }

  async #searchHistory(): Promise<void> {
    const choices = [...new Set(this.#history.toReversed())].map((text) => ({ label: text, value: text }))
    const picked = await this.dialogs.pick('Search what you sent', choices)
    if (picked === undefined) return
    // The draft that this replaces can be had back with Up.
    this.#remember(this.#editor.getExpandedText())
    this.#setText(picked)
  }

  async #editExternally(): Promise<void> {
    const edited = lendTerminal(this.#tui, () => editExternally(this.#editor.getExpandedText()))
    this.editorClosed = Promise.allSettled([edited])
    this.#setText(await edited)
  }

  /** No key leads to full access. That has to be asked for by name, with /mode. */
  async #switchMode(): Promise<void> {
    const { planning, mode } = this.session.status()
    if (planning) this.feed.note('Plan mode is on, so the session stays read-only until the plan is approved.')
    else this.session.setMode(mode === 'read-only' ? 'workspace-write' : 'read-only')
  }

  async #send(text: string, queue: boolean): Promise<void> {
    const { session } = this
    const isCommand = session.isCommand(text)
    if (text !== '' && !isCommand && !queue && this.#answers.take(text)) return
    if (isCommand) {
      this.#remember(text)
      // A command that stands for a prompt is a message, and takes the attachments and the queue as any other does.
      if (!(await session.isMessage(text).catch(() => false))) return this.#runCommand(text)
      this.feed.note(`› ${text}`, 'bold')
    }
    if (session.status().problem) {
      this.#putBack([text], [])
      return logIn(this)
    }
    if (text === '' && this.attachments.length === 0) return
    if (!isCommand) this.#remember(text)
    const files = this.attachments.splice(0)
    try {
      await session.send(withAttachments(text, files), { queue })
    } catch (error) {
      this.#putBack([text], files)
      throw error
    }
  }

  async #runCommand(text: string): Promise<void> {
    this.feed.note(`› ${text}`, 'bold')
    const commands = this.session.harness.service('commands').list()
    const isBuiltInUndo = /^\/undo(\s+--force)?$/.test(text) && commands.find(({ name }) => name === 'undo')?.fallback
    if (isBuiltInUndo) return confirmUndo(this, /\s--force$/.test(text))
    const result = await this.session.submit({ text })
    // What follows a ! is shown as a call, with its output.
    if (!text.startsWith('!')) await this.#follow(text, result)
  }

  async #follow(command: string, { text, open, action, choices, isDiff }: CommandResult): Promise<void> {
    if (action === 'exit') this.#host.exit(0)
    else if (open || action === 'new') await this.#host.open(open, text)
    else if (choices) {
      const options = choices.map((choice) => ({ ...choice, value: choice.command }))
      const picked = await this.dialogs.pick(`Choose for ${command}`, options)
      if (picked) await this.#runCommand(picked)
    } else if (text && isDiff) this.feed.diff(text)
    else if (text) this.feed.note(command === '/help' ? `${text}\n\n${keyHelp}` : text)
  }
}
