import { z } from 'zod'
import { explainMissingPackage } from '../base/install.ts'
import { definePlugin, messageOf } from '../kernel/index.ts'
import { Spans } from './spans.ts'

const peers = ['api', 'sdk-trace', 'resources', 'exporter-trace-otlp-http'].map((name) => `@opentelemetry/${name}`)

export default definePlugin({
  name: 'telemetry',
  inject: ['secrets'],
  config: z.strictObject({
    /** An OTLP/HTTP collector. Without one, this plugin does nothing. */
    endpoint: z.url({ protocol: /^https?$/ }).optional(),
    /** Whether spans carry prompts, code, arguments, results and error messages. */
    content: z.boolean().default(false),
    /** For one export, and for the flush on exit. The default is too short for the exporter to retry. */
    timeoutMs: z.int().min(1).default(750),
  }),
  async apply(ctx, { endpoint, content, timeoutMs }) {
    if (!endpoint) return
    const fix = `Install them beside dsh: npm install ${peers.join(' ')}`
    const [api, sdk, { resourceFromAttributes }, { OTLPTraceExporter }] = await Promise.all([
      import('@opentelemetry/api'),
      import('@opentelemetry/sdk-trace'),
      import('@opentelemetry/resources'),
      import('@opentelemetry/exporter-trace-otlp-http'),
    ]).catch(explainMissingPackage(`Telemetry needs packages that are not installed. ${fix}`))
    const url = new URL(endpoint)
    if (url.pathname === '/') url.pathname = '/v1/traces'
    const exporter = new OTLPTraceExporter({ url: url.href, timeoutMillis: timeoutMs })
    const provider = new sdk.TracerProvider({
      resource: resourceFromAttributes({ 'service.name': 'dsh' }),
      spanLimits: { attributeValueLengthLimit: 8192 },
      spanProcessors: [new sdk.BatchSpanProcessor({ exporter, maxQueueSize: 12_000 })],
    })
    const spans = new Spans(api, provider.getTracer('dsh'), content ? ctx.secrets.mask : undefined)
    ctx.effect(() => async () => {
      spans.endAll()
      await within(timeoutMs, provider.shutdown()).catch((error: unknown) =>
        ctx.emit('warning', `Telemetry did not reach ${url.host}: ${messageOf(error)}`),
      )
    })
    ctx.on('session/event', (event, { header }) => spans.observe(event, header))
  },
})

function within(timeoutMs: number, work: Promise<void>): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(reject, timeoutMs, new Error(`no answer in ${timeoutMs} ms`))
    work.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}
