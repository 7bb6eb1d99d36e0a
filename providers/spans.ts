import type * as Api from '@opentelemetry/api'
import type { SessionEvent } from '../seams/events.ts'
import type { SessionHeader } from '../seams/session.ts'

/** Turns logged events into nested spans. */
export class Spans {
  readonly #api: typeof Api
  readonly #tracer: Api.Tracer
  readonly #mask: ((text: string) => string) | undefined
  /** By session, then by `turn`, `step`, `call N` or `program N`. */
  readonly #open = new Map<string, Map<string, Api.Span>>()
  /** For a subagent's session, the call that it last worked for. */
  readonly #callers = new Map<string, Api.Span | undefined>()

  /** Without `mask`, no content is recorded. */
  constructor(api: typeof Api, tracer: Api.Tracer, mask?: (text: string) => string) {
    this.#api = api
    this.#tracer = tracer
    this.#mask = mask
  }

  observe(event: SessionEvent, header: SessionHeader): void {
    const open = this.#open.get(header.id) ?? new Map<string, Api.Span>()
    this.#open.set(header.id, open)
    this.#start(event, header, open)
    this.#describe(event, open)
    this.#end(event, open)
    if (open.size === 0) this.#open.delete(header.id)
  }

  endAll(): void {
    for (const open of this.#open.values())
      for (const span of open.values()) span.setAttribute('dsh.status', 'interrupted').end()
    this.#open.clear()
  }

  #start({ type, data, seq, time }: SessionEvent, { id, parent }: SessionHeader, open: Map<string, Api.Span>): void {
    const start = (key: string, name: string, above: string[], attributes: Api.Attributes): void => {
      const { trace, ROOT_CONTEXT } = this.#api
      // After a resume the nearest spans may have begun in another process.
      const span =
        above.map((key) => open.get(key)).find(Boolean) ??
        this.#callers.get(id) ??
        (parent && this.#open.get(parent.session)?.get(`call ${parent.call}`))
      const options = { startTime: time, attributes: { 'session.id': id, ...attributes } }
      open.set(key, this.#tracer.startSpan(name, options, span ? trace.setSpan(ROOT_CONTEXT, span) : ROOT_CONTEXT))
    }
    if (type === 'tool/session') this.#callers.set(data.session, open.get(`call ${data.call}`))
    if (type === 'turn/start') start('turn', 'turn', [], { 'dsh.turn': data.turn })
    if (type === 'step/start') start('step', 'step', ['turn'], { 'dsh.step': data.step })
    if (type === 'program/start')
      start(`program ${data.call}`, 'program', [`call ${data.call}`, 'step', 'turn'], { 'dsh.engine': data.engine })
    if (type === 'tool/call') {
      const above = [`program ${data.parent}`, `call ${data.parent}`, 'step', 'turn']
      start(`call ${seq}`, `call ${data.tool}`, above, { 'gen_ai.tool.name': data.tool, 'dsh.line': data.line })
    }
  }

  #describe({ type, data, seq }: SessionEvent, open: Map<string, Api.Span>): void {
    if (type === 'user/message' && !data.source) this.#content(open.get('step'), 'dsh.input', data.text)
    if (type === 'tool/call') this.#content(open.get(`call ${seq}`), 'dsh.args', data.args)
    if (type === 'tool/result') this.#content(open.get(`call ${data.call}`), 'dsh.result', data.value)
    if (type !== 'assistant/message') return
    this.#content(open.get('step'), 'dsh.output', data.text)
    open.get('step')?.setAttributes({
      'gen_ai.request.model': data.model,
      'gen_ai.usage.input_tokens': data.usage?.inputTokens,
      'gen_ai.usage.output_tokens': data.usage?.outputTokens,
    })
  }

  #end({ type, data, time }: SessionEvent, open: Map<string, Api.Span>): void {
    const end = (key: string, status: string, error?: { message?: string }): void => {
      const span = open.get(key)?.setAttribute('dsh.status', status)
      if (error) span?.setStatus({ code: this.#api.SpanStatusCode.ERROR, message: this.#mask?.(error.message ?? '') })
      span?.end(time)
      open.delete(key)
    }
    if (type === 'tool/result') end(`call ${data.call}`, data.status, data.error)
    if (type === 'program/end') end(`program ${data.call}`, data.error?.kind ?? 'ok', data.error)
    if (type === 'step/end') end('step', 'ok')
    if (type !== 'turn/end') return
    end('step', data.reason)
    end('turn', data.reason, data.reason === 'error' ? data : undefined)
  }

  #content(span: Api.Span | undefined, name: string, value: unknown): void {
    if (this.#mask && value !== undefined)
      span?.setAttribute(name, this.#mask(typeof value === 'string' ? value : JSON.stringify(value)))
  }
}
