import type { VNode } from 'preact'
import { useLayoutEffect, useMemo, useState } from 'preact/hooks'
import type { Choices, Submitted, Unsent } from '../../api.ts'
import { decode, encodeAll } from './attachments.tsx'
import { follow, isShellCommand } from './send.tsx'
import { api } from './server.ts'
import { loadFiles, storeFiles } from './stored-files.ts'

const drafts = new Map<string, MessageDraft>()

/**
 * What the user is composing for one session, or for the next new one, whose id is empty. It outlasts a change of view
 * and a reload. A message stays in it until the server has accepted it. The user may type on and send
 * again meanwhile: those messages follow in order, to the same session.
 */
export class MessageDraft {
  #id: string
  text: string
  files: File[]
  /** The names of the files that were attached before a reload, and could not be kept. */
  lost: string[]
  chosen: Partial<Choices>
  onChange = (): void => {}
  /** The start of `text`, and the files, that are on their way. */
  #sending = { text: '', files: new Set<File>() }
  /** The `!command` that was last sent, and what ends the wait for its answer. */
  #shell: { command: string; begun: AbortController } | undefined
  #lastSend: Promise<unknown> = Promise.resolve()

  constructor(id: string) {
    this.#id = id
    this.text = sessionStorage.getItem(`draft ${id}`) ?? ''
    this.chosen = JSON.parse(sessionStorage.getItem('choices') ?? '{}')
    const { files, lost } = loadFiles(id)
    this.files = files
    this.lost = lost
  }

  change(changes: Partial<Pick<MessageDraft, 'text' | 'files' | 'chosen'>>): void {
    Object.assign(this, changes)
    if (changes.files) this.lost = []
    this.onChange()
    sessionStorage.setItem(`draft ${this.#id}`, this.text)
    if (changes.files) void storeFiles(this.#id, this.files)
    if (changes.chosen) sessionStorage.setItem('choices', JSON.stringify(this.chosen))
  }

  giveBack({ drafts: unsent }: Unsent): void {
    this.change({
      text: [...unsent.map(({ text }) => text), this.text].filter(Boolean).join('\n'),
      files: [...unsent.flatMap(({ attachments }) => attachments.map(decode)), ...this.files],
    })
  }

  /**
   * The server answers a `!command` only when it ends, but its call in the log shows that it was accepted. The page then
   * stops waiting, because each open request takes one of the six connections that all tabs share.
   */
  noteShellCommand(command: unknown): void {
    if (this.#shell && this.#shell.command === command) this.#shell.begun.abort()
  }

  /** Gives what there is to show of the answer. `/new` goes on with the model and the mode of `present`. */
  async submit(queue: boolean, present: Choices): Promise<string | VNode | undefined> {
    const text = withoutStart(this.text, this.#sending.text)
    const files = this.files.filter((file) => !this.#sending.files.has(file))
    if (text.trim() === '' && files.length === 0) return undefined
    this.#sending = { text: this.text, files: new Set(this.files) }
    const sent = this.#lastSend.then(() => this.#deliver(text, files, queue, present))
    this.#lastSend = sent
    try {
      return await sent
    } catch (error) {
      this.#sending = { text: '', files: new Set() }
      this.#lastSend = Promise.resolve()
      throw error
    }
  }

  async #deliver(
    text: string,
    files: File[],
    queue: boolean,
    { model, mode }: Choices,
  ): Promise<string | VNode | undefined> {
    const from = location.hash
    const attachments = await encodeAll(files)
    const id = this.#id || (await api('POST /api/sessions', {}, this.chosen)).id
    const begun = new AbortController()
    this.#shell = isShellCommand(text) ? { command: text.slice(1).trim(), begun } : undefined
    // A command may run for long, or ask for approval, so its session is shown at once.
    if (this.#shell && this.#id === '') this.#moveTo(id, from)
    const body = { text, queue, attachments }
    const result = await api('POST /api/sessions/:id/messages', { id }, body, begun.signal).catch(
      (error): Submitted => {
        if (begun.signal.aborted) return { attachmentsUnsent: true }
        throw error
      },
    )
    if (result.action === 'new') draftOf('').change({ chosen: { ...draftOf('').chosen, model, mode } })
    const answer = follow(id, text, result)
    if (this.#id === '') this.#moveTo(id, from)
    this.#removeSent(text, files, result)
    return answer
  }

  #removeSent(text: string, files: File[], { attachmentsUnsent }: Submitted): void {
    this.#sending.text = withoutStart(this.#sending.text, text)
    for (const file of files) this.#sending.files.delete(file)
    this.change({
      text: withoutStart(this.text, text),
      files: attachmentsUnsent ? this.files : this.files.filter((file) => !files.includes(file)),
    })
  }

  /** The next new session keeps the model, and starts from the default preset and mode. */
  #moveTo(id: string, from: string): void {
    this.#id = id
    drafts.delete('')
    drafts.set(id, this)
    sessionStorage.removeItem('draft ')
    void storeFiles('', [])
    this.change({ files: this.files, chosen: { model: this.chosen.model } })
    if (location.hash === from) location.hash = `#/chat/${id}`
  }
}

const withoutStart = (text: string, start: string): string => (text.startsWith(start) ? text.slice(start.length) : text)

export function draftOf(id: string): MessageDraft {
  const draft = drafts.get(id) ?? new MessageDraft(id)
  drafts.set(id, draft)
  return draft
}

export function useDraft(id: string): MessageDraft {
  const [, draw] = useState({})
  const draft = useMemo(() => draftOf(id), [id])
  useLayoutEffect(() => {
    draft.onChange = () => draw({})
  }, [draft])
  return draft
}
