import { limitBytes, limitEventBytes, readAtMost } from '../../base/bounded.ts'
import { parseJson } from '../../base/json.ts'
import { brief } from '../../base/text.ts'
import { ModelError } from '../../seams/llm.ts'
import type { Endpoint } from './endpoint.ts'
import { classify, failureOf } from './failures.ts'

const maxErrorBytes = 2 ** 20
const maxEventMb = 32
const maxStreamMb = 256

/**
 * One use of a vendor's client. The clients drop keep-alives and unusual error bodies, follow redirects, and end an
 * aborted stream as if it were whole, so they are given a `fetch` that sees to all that.
 */
export class Exchange {
  readonly endpoint: Endpoint
  readonly #failed = new AbortController()
  #timer: NodeJS.Timeout | undefined
  #head = ''
  #tail = ''

  private constructor(endpoint: Endpoint) {
    this.endpoint = endpoint
  }

  /** `work` gives nothing if the stream ended before its last event. Throws a ModelError, or the signal's reason. */
  static async run<Result>(
    endpoint: Endpoint,
    signal: AbortSignal,
    work: (exchange: Exchange) => Promise<Result | undefined>,
  ): Promise<Result> {
    signal.throwIfAborted()
    const exchange = new Exchange(endpoint)
    const failed = exchange.#failed
    const abort = (): void => failed.abort(signal.reason)
    signal.addEventListener('abort', abort)
    try {
      const result = await work(exchange)
      if (result === undefined) throw exchange.#endedEarly()
      signal.throwIfAborted()
      return result
    } catch (error) {
      throw failed.signal.aborted ? failed.signal.reason : failureOf(endpoint, error)
    } finally {
      clearTimeout(exchange.#timer)
      signal.removeEventListener('abort', abort)
      failed.abort()
    }
  }

  /** Whether the stream closed with the end mark of Chat Completions. */
  get done(): boolean {
    return /\ndata: ?\[DONE\]\s*$/.test(this.#tail)
  }

  /** The options that every client takes. */
  get options(): {
    baseURL: string
    defaultQuery: Record<string, string>
    fetch: typeof fetch
    maxRetries: 0
    timeout: number
    logLevel: 'off'
  } {
    const { address, query, idleMs } = this.endpoint
    const timeout = Math.ceil(idleMs) + 600_000
    return { baseURL: address, defaultQuery: query, fetch: this.fetch, maxRetries: 0, timeout, logLevel: 'off' }
  }

  readonly fetch: typeof fetch = async (url, init) => {
    const { address, idleMs } = this.endpoint
    const stalled = `${address} sent nothing for ${idleMs / 1000} s (idleSeconds).`
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => this.#failed.abort(new ModelError('transient', stalled)), idleMs)
    const response = await this.endpoint.fetch(String(url), {
      ...init,
      redirect: 'manual',
      signal: this.#failed.signal,
    })
    const { ok, status, headers, body } = response
    this.#timer.refresh()
    if (ok) return new Response(body && this.#limit(body.pipeThrough(this.#watch()), headers), { status, headers })
    const text = await readAtMost(body, maxErrorBytes).then(
      ({ bytes }) => new TextDecoder().decode(bytes),
      () => '',
    )
    this.#failed.abort(classify(this.endpoint, { status, headers, body: parseJson(text) ?? text }))
    throw this.#failed.signal.reason
  }

  #limit(body: ReadableStream<Uint8Array>, headers: Headers): ReadableStream<Uint8Array> {
    const tooLarge = (what: string) => (): Error => {
      this.#failed.abort(new ModelError('refused', `${this.endpoint.address} sent more than ${what}, and was cut off.`))
      return this.#failed.signal.reason
    }
    const limited = body.pipeThrough(limitBytes(maxStreamMb * 2 ** 20, tooLarge(`${maxStreamMb} MB in one answer`)))
    // Bedrock frames its events in binary, not with blank lines.
    if (headers.get('content-type')?.includes('amazon.eventstream')) return limited
    return limited.pipeThrough(limitEventBytes(maxEventMb * 2 ** 20, tooLarge(`${maxEventMb} MB in one event`)))
  }

  #watch(): TransformStream<Uint8Array, Uint8Array> {
    return new TransformStream({
      transform: (bytes, stream) => {
        this.#timer?.refresh()
        if (this.#head.length < 4000) this.#head += Buffer.from(bytes.subarray(0, 4000))
        this.#tail = (this.#tail + Buffer.from(bytes.subarray(-32))).slice(-32)
        stream.enqueue(bytes)
        // The client would wait for the server to close the connection.
        if (this.done) stream.terminate()
      },
    })
  }

  #endedEarly(): ModelError {
    const { address } = this.endpoint
    const head = this.#head.trim()
    if (!/^[<{[]/.test(head))
      return new ModelError('transient', `The stream from ${address} ended before the answer was complete.`)
    if (/^[{[\s]+"error"/.test(head)) return classify(this.endpoint, { body: parseJson(head) ?? head })
    const start = brief(this.endpoint.mask(head))
    return new ModelError('refused', `${address} did not answer with a stream. Check the address. It sent: ${start}`)
  }
}
