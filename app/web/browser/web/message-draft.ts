import type { VNode } from 'preact'
import { useLayoutEffect, useMemo, useState } from 'preact/hooks'
import type { Choices, Unsent } from '../../api.ts'
import { decode, encodeAll } from './attachments.tsx'
import { send } from './send.tsx'
import { api } from './server.ts'

const drafts = new Map<string, MessageDraft>()

/**
 * What the user is composing for one session, or for the next new one, whose id is empty. It outlives the views, and all
 * but its files outlasts a reload. A message stays in it until the server has accepted it. The user may type on and send
 * again meanwhile: those messages follow in order, to the same session.
 */
export class MessageDraft {
  #id: string
  text: string
  files: File[] = []
  chosen: Partial<Choices>
  onChange = (): void => {}
  /** The start of `text`, and the files, that are on their way. */
  #sending = { text: '', files: new Set<File>() }
  #lastSend: Promise<unknown> = Promise.resolve()

  constructor(id: string) {
    this.#id = id
    this.text = sessionStorage.getItem(`draft ${id}`) ?? ''
    this.chosen = JSON.parse(sessionStorage.getItem('choices') ?? '{}')
  }

  change(changes: Partial<Pick<MessageDraft, 'text' | 'files' | 'chosen'>>): void {
    Object.assign(this, changes)
    this.onChange()
    sessionStorage.setItem(`draft ${this.#id}`, this.text)
    if (changes.chosen) sessionStorage.setItem('choices', JSON.stringify(this.chosen))
  }

  giveBack({ drafts: unsent }: Unsent): void {
    this.change({
      text: [...unsent.map(({ text }) => text), this.text].filter(Boolean).join('\n'),
      files: [...unsent.flatMap(({ attachments }) => attachments.map(decode)), ...this.files],
    })
  }

  /** Gives what there is to show of the answer. */
  async submit(queue: boolean): Promise<string | VNode | undefined> {
    const text = withoutStart(this.text, this.#sending.text)
    const files = this.files.filter((file) => !this.#sending.files.has(file))
    if (text.trim() === '' && files.length === 0) return undefined
    this.#sending = { text: this.text, files: new Set(this.files) }
    const sent = this.#lastSend.then(() => this.#deliver(text, files, queue))
    this.#lastSend = sent
    try {
      return await sent
    } catch (error) {
      this.#sending = { text: '', files: new Set() }
      this.#lastSend = Promise.resolve()
      throw error
    }
  }

  async #deliver(text: string, files: File[], queue: boolean): Promise<string | VNode | undefined> {
    const from = location.hash
    const attachments = await encodeAll(files)
    const id = this.#id || (await api('POST /api/sessions', {}, this.chosen)).id
    const isNew = this.#id === ''
    // A command may run for long, or ask for approval, so its session is shown at once.
    if (isNew && text.startsWith('!')) this.#moveTo(id, from)
    const answer = await send(id, { text, queue, attachments })
    if (this.#id === '') this.#moveTo(id, from)
    this.#sending.text = withoutStart(this.#sending.text, text)
    this.change({ text: withoutStart(this.text, text), files: this.files.filter((file) => !files.includes(file)) })
    return answer
  }

  /** The next new session keeps the model, and starts from the default preset and mode. */
  #moveTo(id: string, from: string): void {
    this.#id = id
    drafts.delete('')
    drafts.set(id, this)
    sessionStorage.removeItem('draft ')
    this.change({ chosen: { model: this.chosen.model } })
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
