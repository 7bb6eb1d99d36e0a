import { Hono } from 'hono'
import { streamSSE } from 'hono/streaming'
import { z } from 'zod'
import { CallTree, walk } from '../../base/call-tree.ts'
import { netChanges } from '../../base/diff.ts'
import { belongsTo } from '../../base/sessions.ts'
import { parseWith } from '../../base/user-files.ts'
import { DshError } from '../../kernel/index.ts'
import { collectEffects } from '../../session/changes.ts'
import { inspectCall } from '../../session/views/inspect.ts'
import { summariseSession } from '../../session/views/summary.ts'
import { reportChange } from '../render/audit-report.ts'
import type { Routes } from './api.ts'
import { auditing } from './audit-routes.ts'
import type { Backend } from './backend.ts'
import type { Handlers } from './handlers.ts'
import { Revisions } from './revisions.ts'
import { settingUp } from './setting-up.ts'
import { streamUpdates } from './stream.ts'
import { talking } from './talking.ts'

const listedByDefault = 100

export function apiRoutes(backend: Backend): Hono {
  const api = new Hono()
  const revisions = new Revisions(backend)
  for (const [route, handle] of Object.entries({
    ...talking(backend),
    ...settingUp(backend),
    ...reading(backend),
    ...auditing(backend),
  } satisfies Handlers)) {
    const [method = '', path = ''] = route.split(' ')
    api.on(method, path, async (c) => {
      const json = JSON.stringify(await handle(c.req.param('id') ?? '', c.req))
      return c.body(backend.harness.service('secrets').mask(json), 200, { 'content-type': 'application/json' })
    })
  }
  return api.get('/api/stream', (c) => {
    const id = c.req.query('session') || undefined
    const after = parseWith(z.coerce.number().int().min(0), c.req.query('after') ?? 0, 'after')
    const since = parseWith(z.coerce.number().int().min(0).optional(), c.req.query('since'), 'since')
    // An unknown session is refused while a status can still be sent.
    if (id && !since) backend.status(id)
    return streamSSE(c, (stream) =>
      streamUpdates(backend, stream, id, after, since === undefined ? undefined : { since, revisions }),
    )
  })
}

function reading(backend: Backend) {
  const { harness } = backend
  return {
    'GET /api/sessions'(_, request) {
      const listed = parseWith(z.coerce.number().int().min(1), request.query('limit') ?? listedByDefault, 'limit')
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
      const named = events[Number(request.param('seq')) - 1]
      if (named?.type === 'request/aside') {
        const { model, system, text } = named.data
        return { model, system, vision: false, tools: [], messages: [{ role: 'user' as const, text }] }
      }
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
