// The routes that act on a session.
import { z } from 'zod'
import { DshError } from '../../kernel/index.ts'
import { modes } from '../../seams/agent.ts'
import type { Input } from '../../seams/events.ts'
import { splitAttachments, withAttachments } from '../../session/attachments.ts'
import { describeUndo } from '../../session/undo.ts'
import type { Submitted, Unsent } from './api.ts'
import type { Backend } from './backend.ts'
import { body, type Handlers } from './handlers.ts'

const keptAnswers = 200
const choices = z.object({ preset: z.string(), model: z.string(), mode: z.enum(modes) }).partial()
const message = z.object({
  text: z.string(),
  queue: z.boolean().optional(),
  attachments: z.array(z.object({ name: z.string(), base64: z.string() })).default([]),
  key: z.string().max(200).optional(),
})

export function talking(backend: Backend) {
  const { pool } = backend
  const once = rememberAnswers()
  return {
    'POST /api/sessions': async (_, request) => ({ id: await backend.create(await body(request, choices)) }),
    async 'POST /api/sessions/:id/messages'(id, request) {
      const { text, queue, attachments, key } = await body(request, message)
      const input = withAttachments(
        text,
        attachments.map(({ name, base64 }) => ({ name, bytes: Buffer.from(base64, 'base64') })),
      )
      if (input.text.trim() === '' && !input.images) throw new DshError('usage', 'The message is empty.')
      const submit = async (): Promise<Submitted> => {
        const session = await pool.get(id)
        if (attachments.length === 0 || (await session.isMessage(text))) return session.submit(input, { queue })
        return { ...(await session.submit({ text })), attachmentsUnsent: true }
      }
      return key ? once(`${id} ${key}`, submit) : submit()
    },
    'POST /api/sessions/:id/cancel': async (id) => unsentOf((await pool.get(id)).cancel()),
    async 'POST /api/sessions/:id/resume'(id) {
      const session = await pool.get(id)
      session.resumeInBackground()
      return null
    },
    async 'POST /api/sessions/:id/discard'(id) {
      const session = await pool.get(id)
      return unsentOf((await session.discard()).unsent)
    },
    async 'POST /api/sessions/:id/answers'(id, request) {
      const given = await body(request, z.object({ id: z.number(), answer: z.unknown() }))
      const session = await pool.get(id)
      session.answer(given.id, given.answer)
      return null
    },
    async 'GET /api/sessions/:id/undo'(id, request) {
      const session = await pool.get(id)
      return (await session.previewUndo({ force: request.query('force') === 'true' })) ?? null
    },
    async 'POST /api/sessions/:id/undo'(id, request) {
      const options = await body(
        request,
        z.object({ from: z.number(), force: z.boolean().optional(), conflicts: z.array(z.string()).optional() }),
      )
      const session = await pool.get(id)
      return { text: describeUndo(await session.undo(options)) }
    },
    async 'POST /api/sessions/:id/stop'(id, request) {
      const given = await body(request, z.object({ process: z.string() }))
      const session = await pool.get(id)
      session.stopProcess(given.process)
      return null
    },
  } satisfies Partial<Handlers>
}

/** Does the work of each key once. Work that failed may be tried again. */
function rememberAnswers(): (key: string, work: () => Promise<Submitted>) => Promise<Submitted> {
  const answers = new Map<string, Promise<Submitted>>()
  return (key, work) => {
    const answer = answers.get(key) ?? work()
    answers.set(key, answer)
    answer.catch(() => answers.delete(key))
    const [oldest = ''] = answers.keys()
    if (answers.size > keptAnswers) answers.delete(oldest)
    return answer
  }
}

function unsentOf(inputs: Input[]): Unsent {
  const drafts = inputs.map(splitAttachments).map(({ text, files }) => ({
    text,
    attachments: files.map(({ name, bytes }) => ({ name, base64: bytes.toString('base64') })),
  }))
  return { unsent: inputs.map(({ text }) => text), drafts }
}
