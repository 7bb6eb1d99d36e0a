import type { Harness } from '../../seams/harness.ts'
import type { Editor } from './editor.ts'

type Kind = 'agent_message_chunk' | 'agent_thought_chunk'

/** The words or the reasoning of one reply after another, sent as they arrive. */
export class StreamedText {
  readonly #kind: Kind
  readonly #editor: Editor
  readonly #harness: Harness
  #received = ''
  /** A key can be masked only once it is whole, so what may be its beginning waits for the next piece. */
  #held = ''
  #messageId: string | undefined

  constructor(kind: Kind, editor: Editor, harness: Harness) {
    this.#kind = kind
    this.#editor = editor
    this.#harness = harness
  }

  /** `seq` is that of the event which brought the piece. */
  add(piece: string, seq: number): void {
    this.#messageId ??= String(seq)
    this.#received += piece
    const text = this.#editor.mask(this.#held + piece)
    const safeLength = text.length - (this.#harness.ctx.get('secrets')?.partialKeyLength?.(text) ?? 0)
    this.#held = text.slice(safeLength)
    this.#send(text.slice(0, safeLength))
  }

  flush(): void {
    this.#send(this.#held)
    this.#held = ''
  }

  /** Ends the reply, after sending what the pieces lacked of the `whole` text. Not every model streams. */
  end(whole = '', seq = 0): void {
    if (whole.startsWith(this.#received)) this.add(whole.slice(this.#received.length), seq)
    this.flush()
    this.#received = ''
    this.#messageId = undefined
  }

  #send(text: string): void {
    if (text)
      this.#editor.send({ sessionUpdate: this.#kind, messageId: this.#messageId, content: { type: 'text', text } })
  }
}
