import { type Context, Hono } from 'hono'
import { streamSSE } from 'hono/streaming'
import { type ZodType, z } from 'zod'
import { CallTree, walk } from '../../base/call-tree.ts'
import { netChanges } from '../../base/diff.ts'
import { belongsTo } from '../../base/sessions.ts'
import { parseWith } from '../../base/user-files.ts'
import { DshError } from '../../kernel/index.ts'
import { modes } from '../../seams/agent.ts'
import { withAttachments } from '../../session/attachments.ts'
import { collectEffects } from '../../session/changes.ts'
import { inspectCall } from '../../session/views/inspect.ts'
import { summariseSession } from '../../session/views/summary.ts'
import { reportChange } from '../render/audit-report.ts'
import type { Routes } from './api.ts'
import type { Backend } from './backend.ts'
import { streamUpdates } from './stream.ts'

type Handlers = {
  [Route in keyof Routes]: (id: string, request: Context['req']) => Routes[Route][1] | Promise<Routes[Route][1]>
}

const listed = 100
const choices = z.object({ preset: z.string(), model: z.string(), mode: z.enum(modes) }).partial()
const message = z.object({
  text: z.string(),
  queue: z.boolean().optional(),
  attachments: z.array(z.object({ name: z.string(), base64: z.string() })).default([]),
})

async function body<Value>(request: Context['req'], schema: ZodType<Value>): Promise<Value> {
  return parseWith(schema, await request.json().catch(() => undefined), 'The JSON body')
}

export function apiRoutes(backend: Backend): Hono {
  const api = new Hono()
  for (const [route, handle] of Object.entries({ ...talking(backend), ...reading(backend) } satisfies Handlers)) {
    const [method = '', path = ''] = route.split(' ')
    api.on(method, path, async (c) => {
      const json = JSON.stringify(await handle(c.req.param('id') ?? '', c.req))
      return c.body(backend.harness.service('secrets').mask(json), 200, { 'content-type': 'application/json' })
    })
  }
  return api.get('/api/stream', (c) => {
    const id = c.req.query('session') || undefined
    const after = parseWith(z.coerce.number().int().min(0), c.req.query('after') ?? 0, 'after')
    // An unknown session is refused while a status can still be sent.
    if (id) backend.status(id)
    return streamSSE(c, (stream) => streamUpdates(backend, stream, id, after))
  })
}

function talking(backend: Backend) {
  return {
    'POST /api/sessions': async (_, request) => ({ id: await backend.create(await body(request, choices)) }),
    async 'POST /api/sessions/:id/messages'(id, request) {
      const { text, queue, attachments } = await body(request, message)
      const input = withAttachments(
        text,
        attachments.map(({ name, base64 }) => ({ name, bytes: Buffer.from(base64, 'base64') })),
      )
      if (input.text.trim() === '' && !input.images) throw new DshError('usage', 'The message is empty.')
      return (await backend.pool.get(id)).submit(input, { queue })
    },
    'POST /api/sessions/:id/cancel': async (id) => ({
      unsent: (await backend.pool.get(id)).cancel().map(({ text }) => text),
    }),
    async 'POST /api/sessions/:id/resume'(id) {
      const session = await backend.pool.get(id)
      session.resumeInBackground()
      return null
    },
    async 'POST /api/sessions/:id/discard'(id) {
      const session = await backend.pool.get(id)
      return { unsent: (await session.discard()).unsent.map(({ text }) => text) }
    },
    async 'POST /api/sessions/:id/answers'(id, request) {
      const given = await body(request, z.object({ id: z.number(), answer: z.unknown() }))
      const session = await backend.pool.get(id)
      session.answer(given.id, given.answer)
      return null
    },
  } satisfies Partial<Handlers>
}

function reading(backend: Backend) {
  const { harness } = backend
  return {
    'GET /api/sessions'(_, request) {
      const found: Routes['GET /api/sessions'][1] = []
      for (const entry of backend.pool.sessions.list()) {
        const { parent, id } = entry.header
        if (!belongsTo(entry.header, harness.environment) || parent || found.length >= listed) continue
        const summary = summariseSession(
          backend.pool.sessions,
          { ...entry, live: entry.live && !backend.pool.isIdle(id) },
          request.query('search'),
        )
        if (summary) found.push(summary)
      }
      return found
    },
    async 'POST /api/sessions/:id/replay'(id, { raw }) {
      const results = []
      for (const record of walk(new CallTree(backend.pool.events(id)).roots)) {
        if (record.program)
          results.push({ id: record.id, ...(await harness.service('programs').replay(record, raw.signal)) })
      }
      return results
    },
    'GET /api/sessions/:id/changes': (id) =>
      netChanges(collectEffects(backend.pool.events(id), backend.pool.sessions).changes).map(reportChange),
    'GET /api/sessions/:id/variables/:call': (id, request) =>
      inspectCall(
        harness.service('programs'),
        new CallTree(backend.pool.events(id)),
        Number(request.param('call')),
        request.raw.signal,
      ),
    'GET /api/sessions/:id/requests/:seq'(id, request) {
      const events = backend.pool.events(id)
      const start = events.findLastIndex(
        ({ seq, type }) => seq <= Number(request.param('seq')) && type === 'step/start',
      )
      if (start < 0) throw new DshError('usage', 'That event is not in a step.')
      const end = events.findIndex(
        ({ type }, at) => at > start && (type === 'assistant/message' || type === 'step/end'),
      )
      return harness.service('llm').derive(end < 0 ? events : events.slice(0, end))
    },
  } satisfies Partial<Handlers>
}
