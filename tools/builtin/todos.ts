import { z } from 'zod'
import { allOf } from '../../base/events.ts'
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

function currentList(session: Session): z.output<typeof todo>[] {
  const events = session.read()
  const succeeded = new Set(allOf(events, 'tool/result').flatMap(({ data }) => (data.status === 'ok' ? data.call : [])))
  const call = allOf(events, 'tool/call').findLast(({ seq, data }) => data.tool === 'todo_write' && succeeded.has(seq))
  const rewritten = allOf(events, 'tool/start').findLast(({ data }) => data.call === call?.seq)?.data.args
  return input.safeParse(rewritten ?? call?.data.args).data?.todos ?? []
}
