import { type Component, Editor, isKeyRelease, type KeyId, matchesKey, type TUI } from '@earendil-works/pi-tui'
import { messageOf } from '../../kernel/index.ts'
import { type Attachment, withAttachments } from '../../session/attachments.ts'
import type { SessionController } from '../../session/controller.ts'
import type { OpenQuestion } from '../../session/questions.ts'
import { parseAnswer } from '../render/ask.ts'
import { plain } from '../render/plain.ts'
import { completer } from './complete.ts'
import { Feed } from './feed.ts'
import { activityRows, statusRows, waitingRows } from './footer.ts'
import { pastInputs } from './history.ts'
import { clip, editorTheme, paint } from './theme.ts'

export interface Host {
  /** Files for the next message. */
  attachments: Attachment[]
  open(id: string, greeting?: string): Promise<void>
  exit(code: number): void
}

const keyHelp = `Enter sends, or steers a turn · Tab or Alt-Enter queues · Ctrl-J new line
Esc cancels · @ completes a file · ↑ history · Ctrl-O reasoning · Ctrl-D exits`

/** One session on the terminal: draws it, and turns keys into what it does. */
export class Screen implements Component {
  readonly feed = new Feed()
  readonly session: SessionController
  readonly #tui: TUI
  readonly #host: Host
  readonly #editor: Editor
  #reasoning = false
  #leaving = false
  #empty = true
  /** The question that was last drawn. */
  #shown: OpenQuestion | undefined
  /** The question that was on the screen when the editor's text was begun. The text can answer no other. */
  #answering: OpenQuestion | undefined

  constructor(tui: TUI, session: SessionController, host: Host) {
    this.#tui = tui
    this.#host = host
    this.session = session
    const { harness } = session
    this.#editor = new Editor(tui, editorTheme, { paddingX: 1, autocompleteMaxVisible: 9 })
    this.#editor.focused = true
    this.#editor.setAutocompleteProvider(completer(harness))
    this.#editor.onSubmit = (text) => void this.#send(text, false)
    this.#editor.onChange = (text) => {
      if (this.#empty && text !== '') this.#answering = this.#shown
      this.#empty = text === ''
    }
    for (const text of pastInputs(harness)) this.#editor.addToHistory(text)
    this.feed.note(
      `dsh in ${harness.environment.remote ?? harness.environment.cwd}\nDescribe a task, or type /help.`,
      'dim',
    )
    for (const event of session.events()) this.feed.add(event)
    session.onEvent((event) => {
      this.feed.add(event)
      tui.requestRender()
    })
  }

  invalidate(): void {}

  render(width: number): string[] {
    const { feed } = this
    const status = this.session.status()
    this.#shown = status.questions[0]
    const footer = [
      ...(this.#shown ? waitingRows(this.#shown, !this.#empty && this.#answering !== this.#shown, width) : []),
      ...activityRows(status),
      ...this.#host.attachments.map(({ name }) => paint(`Attached: ${JSON.stringify(name)}`, 'dim')),
      ...this.#editor.render(Math.max(width, 8)),
      ...(this.#leaving
        ? [paint('Press Ctrl-C again to exit.', 'yellow')]
        : statusRows(status, feed.transcript, width)),
    ]
    return [...this.rows(width, this.#tui.terminal.rows - footer.length - 3), ...footer.map((row) => clip(row, width))]
  }

  /** The session without the editor. */
  rows(width: number, height: number): string[] {
    return this.feed.rows({
      width,
      height: Math.max(6, height),
      busy: this.session.busy,
      reasoning: this.#reasoning,
    })
  }

  handleInput(data: string): void {
    if (isKeyRelease(data)) return
    const is = (key: KeyId): boolean => matchesKey(data, key)
    const editor = this.#editor
    const completing = editor.isShowingAutocomplete()
    const leaving = this.#leaving
    this.#leaving = false
    if (is('ctrl+c')) this.#interrupt(leaving)
    else if (is('ctrl+d') && this.#empty) this.#host.exit(0)
    else if (is('ctrl+o')) this.#reasoning = !this.#reasoning
    else if (is('escape') && !completing) this.#cancel()
    else if (is('alt+enter') || (is('tab') && !completing && this.session.busy)) {
      const text = editor.getExpandedText().trim()
      editor.setText('')
      void this.#send(text, true)
    } else editor.handleInput(data)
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
    if (this.session.busy) this.#putBack(this.session.cancel().map(({ text }) => text))
  }

  #putBack(texts: string[]): void {
    if (texts.length > 0)
      this.#editor.setText(plain([...texts, this.#editor.getExpandedText()].filter(Boolean).join('\n\n')))
    this.#answering = undefined
  }

  /** Whether the text was taken as an answer. */
  #answer(text: string): boolean {
    const [waiting] = this.session.status().questions
    if (!waiting || waiting !== this.#answering) return false
    if (waiting.kind === 'question') {
      this.session.answer(waiting.id, (/^\d+$/.test(text) && waiting.question.options?.[Number(text) - 1]) || text)
      return true
    }
    const answer = parseAnswer(text, waiting.question)
    if (answer) this.session.answer(waiting.id, answer)
    return answer !== undefined
  }

  async #send(text: string, queue: boolean): Promise<void> {
    const command = /^\/[\w-]+(\s|$)/.test(text)
    if (text === '' || (!command && !queue && this.#answer(text))) return
    const { attachments } = this.#host
    this.#editor.addToHistory(text)
    try {
      if (command) this.feed.note(`› ${text}`, 'bold')
      const result = await this.session.submit(command ? { text } : withAttachments(text, attachments), { queue })
      if (!command) attachments.length = 0
      if (result.open) await this.#host.open(result.open, result.text)
      else if (result.text) this.feed.note(text === '/help' ? `${result.text}\n\n${keyHelp}` : result.text)
    } catch (error) {
      this.feed.note(messageOf(error), 'red')
      if (!command) this.#putBack([text])
    }
    this.#tui.requestRender()
  }
}
