import type { SessionController } from '../../session/controller.ts'
import type { OpenQuestion } from '../../session/questions.ts'
import { parseAnswer } from '../render/ask.ts'

/** How long the next question is held back after an answer, so that keys pressed twice cannot answer it. */
const pauseMs = 500

/** Decides whether typed text answers a question. It can only answer the one that was on the screen when it was begun. */
export class Answers {
  readonly #session: SessionController
  #shown: OpenQuestion | undefined
  #answering: OpenQuestion | undefined
  #last = { text: '', time: -Infinity }
  #begunInPause = false

  constructor(session: SessionController) {
    this.#session = session
  }

  /** Whether the text in the editor was begun before the question that is shown. */
  get isHeld(): boolean {
    return this.#answering !== this.#shown
  }

  /** Gives the question to draw, and remembers that the user has seen it. */
  show(questions: OpenQuestion[]): OpenQuestion | undefined {
    this.#shown = this.#isPaused() ? undefined : questions[0]
    return this.#shown
  }

  beginText(): void {
    this.#answering = this.#shown
    this.#begunInPause = this.#isPaused()
  }

  /** For text that the user did not just type, which answers nothing. */
  disownText(): void {
    this.#answering = undefined
  }

  /** Whether the text is used up: it was an answer, or the last answer pressed twice. */
  take(text: string): boolean {
    if (this.#begunInPause && text === this.#last.text) return true
    const [waiting] = this.#session.status().questions
    if (!waiting || waiting !== this.#answering) return false
    const answer =
      waiting.kind === 'question'
        ? (/^\d+$/.test(text) && waiting.question.options?.[Number(text) - 1]) || text
        : parseAnswer(text, waiting.question)
    if (!answer) return false
    this.#last = { text, time: performance.now() }
    this.#session.answer(waiting.id, answer)
    return true
  }

  #isPaused(): boolean {
    return performance.now() - this.#last.time < pauseMs
  }
}
