import type * as Api from '@opentelemetry/api'
import type { SessionEvent } from '../seams/events.ts'
import type { SessionHeader } from '../seams/session.ts'

/** The names that OpenTelemetry's conventions give to providers, where they differ from dsh's. */
const providerNames: Record<string, string> = { gemini: 'gcp.gemini', azure: 'azure.ai.openai', bedrock: 'aws.bedrock' }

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
      const options = { startTime: time, attributes: { 'session.id': id, 'gen_ai.conversation.id': id, ...attributes } }
      open.set(key, this.#tracer.startSpan(name, options, span ? trace.setSpan(ROOT_CONTEXT, span) : ROOT_CONTEXT))
    }
    if (type === 'tool/session') this.#callers.set(data.session, open.get(`call ${data.call}`))
    if (type === 'turn/start')
      start('turn', 'turn', [], { 'gen_ai.operation.name': 'invoke_agent', 'dsh.turn': data.turn })
    if (type === 'step/start')
      start('step', 'step', ['turn'], { 'gen_ai.operation.name': 'chat', 'dsh.step': data.step })
    if (type === 'program/start')
      start(`program ${data.call}`, 'program', [`call ${data.call}`, 'step', 'turn'], { 'dsh.engine': data.engine })
    if (type === 'tool/call') {
      const above = [`program ${data.parent}`, `call ${data.parent}`, 'step', 'turn']
      start(`call ${seq}`, `call ${data.tool}`, above, {
        'gen_ai.operation.name': 'execute_tool',
        'gen_ai.tool.name': data.tool,
        'gen_ai.tool.call.id': data.modelCallId,
        'dsh.line': data.line,
      })
    }
  }

  #describe({ type, data, seq }: SessionEvent, open: Map<string, Api.Span>): void {
    if (type === 'user/message' && !data.source) this.#content(open.get('step'), 'dsh.input', data.text)
    if (type === 'tool/call') this.#content(open.get(`call ${seq}`), 'dsh.args', data.args)
    if (type === 'tool/result') this.#content(open.get(`call ${data.call}`), 'dsh.result', data.value)
    if (type !== 'assistant/message') return
    this.#content(open.get('step'), 'dsh.output', data.text)
    const [provider = '', ...name] = data.model.split('/')
    const providerName = providerNames[provider] ?? provider
    open.get('turn')?.setAttribute('gen_ai.provider.name', providerName)
    open.get('step')?.setAttributes({
      'dsh.model': data.model,
      'gen_ai.provider.name': providerName,
      'gen_ai.request.model': name.join('/'),
      'gen_ai.response.finish_reasons': [data.finish],
      'gen_ai.usage.cache_read.input_tokens': data.usage?.cacheReadTokens,
      'gen_ai.usage.cache_creation.input_tokens': data.usage?.cacheWriteTokens,
      'gen_ai.usage.input_tokens': data.usage?.inputTokens,
      'gen_ai.usage.output_tokens': data.usage?.outputTokens,
    })
  }

  #end({ type, data, time }: SessionEvent, open: Map<string, Api.Span>): void {
    const end = (key: string, status: string, error?: { message?: string }): void => {
      const span = open.get(key)?.setAttribute('dsh.status', status)
      if (error) span?.setStatus({ code: this.#api.SpanStatusCode.ERROR, message: this.#mask?.(error.message ?? '') })
      if (error) span?.setAttribute('error.type', status)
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
