import { z } from 'zod'
import { allOf } from '../../base/events.ts'
import { perSession } from '../../base/sessions.ts'
import { definePlugin } from '../../kernel/index.ts'
import type { Session } from '../../seams/session.ts'

const todo = z.object({ content: z.string().trim().min(1), status: z.enum(['pending', 'in_progress', 'completed']) })
const input = z.object({ todos: z.array(todo).max(200) })

export default definePlugin({
  name: 'todos',
  inject: ['tools'],
  apply(ctx) {
    // The list is the arguments of the last call, so the log is all the state that there is.
    ctx.tools.register(ctx, {
      name: 'todo_write',
      description: 'Replace your to-do list for a long task.',
      input,
      output: z.object({ remaining: z.number() }),
      access: () => ({ harmless: true }),
      recover: async () => 'again' as const,
      run: ({ todos }) => ({ remaining: todos.filter(({ status }) => status !== 'completed').length }),
    })

    ctx.on('agent/summarising', ({ session }) => {
      const open = currentList(session).filter(({ status }) => status !== 'completed')
      if (open.length === 0) return undefined
      return ['Your open to-dos:', ...open.map(({ content, status }) => `- (${status}) ${content}`)].join('\n')
    })
  },
})

/** The list as the log had it up to an event, so that each summary of a long session reads only what is new. */
const lastSeen = perSession(() => ({ seq: 0, todos: [] as z.output<typeof todo>[] }))

function currentList(session: Session): z.output<typeof todo>[] {
  const seen = lastSeen(session)
  const events = session.read(seen.seq + 1)
  const succeeded = new Set(allOf(events, 'tool/result').flatMap(({ data }) => (data.status === 'ok' ? data.call : [])))
  const call = allOf(events, 'tool/call').findLast(({ seq, data }) => data.tool === 'todo_write' && succeeded.has(seq))
  const rewritten = allOf(events, 'tool/start').findLast(({ data }) => data.call === call?.seq)?.data.args
  seen.seq = session.lastSeq
  seen.todos = input.safeParse(rewritten ?? call?.data.args).data?.todos ?? seen.todos
  return seen.todos
}
