import { z } from 'zod'
import { parseWith } from '../base/user-files.ts'
import { DshError } from '../kernel/index.ts'
import type { Answer } from '../seams/events.ts'
import type { Question, UserQuestion } from '../seams/tools.ts'

/** Whoever answers for a session. With no `approve`, a call that needs approval is denied. */
export interface Responder {
  approve?(question: Question): Promise<Answer | undefined> | undefined
  ask?(question: UserQuestion): Promise<string | undefined> | undefined
}

type Asked = { kind: 'approval'; question: Question } | { kind: 'question'; question: UserQuestion }
export type OpenQuestion = Asked & { id: number }

const approval = z.union([
  z.object({ kind: z.enum(['once', 'program', 'always']), scope: z.enum(['prefix', 'host']).optional() }),
  z.object({ kind: z.literal('no'), reason: z.string().optional() }),
])

/** A responder for an interface that shows the open questions, and hands in the answers later. */
export class QuestionList implements Responder {
  readonly #open = new Map<number, { entry: OpenQuestion; settle(answer?: unknown): void }>()
  readonly #changed: () => void
  #lastId = 0

  constructor(changed: () => void) {
    this.#changed = changed
  }

  /** Oldest first. A question leaves the list when it is answered or withdrawn. */
  get open(): OpenQuestion[] {
    return [...this.#open.values()].map(({ entry }) => entry)
  }

  approve(question: Question): Promise<Answer | undefined> {
    return this.#add({ kind: 'approval', question })
  }

  ask(question: UserQuestion): Promise<string | undefined> {
    return this.#add({ kind: 'question', question })
  }

  answer(id: number, answer: unknown): void {
    const open = this.#open.get(id)
    if (!open) throw new DshError('usage', 'That question is not open any more.')
    const isApproval = open.entry.kind === 'approval'
    open.settle(isApproval ? parseWith(approval, answer, 'answer') : parseWith(z.string(), answer, 'answer'))
  }

  #add<Reply>(asked: Asked): Promise<Reply | undefined> {
    const id = ++this.#lastId
    const { signal } = asked.question
    return new Promise((resolve) => {
      const withdraw = (): void => settle()
      const settle = (answer?: unknown): void => {
        signal.removeEventListener('abort', withdraw)
        this.#open.delete(id)
        resolve(answer as Reply | undefined)
        this.#changed()
      }
      signal.addEventListener('abort', withdraw)
      this.#open.set(id, { entry: { ...asked, id }, settle })
      this.#changed()
    })
  }
}
