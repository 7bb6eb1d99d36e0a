import { z } from 'zod'
import { definePlugin } from '../../kernel/index.ts'

const todo = z.object({ content: z.string().trim().min(1), status: z.enum(['pending', 'in_progress', 'completed']) })

export default definePlugin({
  name: 'todos',
  inject: ['tools'],
  apply(ctx) {
    // The list is the arguments of the last call, so the log is all the state that there is.
    ctx.tools.register(ctx, {
      name: 'todo_write',
      description: 'Replace your to-do list for a long task.',
      input: z.object({ todos: z.array(todo).max(200) }),
      output: z.object({ remaining: z.number() }),
      access: () => ({ harmless: true }),
      recover: async () => 'again' as const,
      run: ({ todos }) => ({ remaining: todos.filter(({ status }) => status !== 'completed').length }),
    })
  },
})
