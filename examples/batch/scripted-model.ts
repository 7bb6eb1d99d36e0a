// A scripted model. It always gives the same program, which mends the one call that migrate.ts does not understand.
import { definePlugin } from 'dsh-code'

const code = `await tools.edit({ file_path: 'src/handler.js', old_string: 'kit.log(level, ', new_string: 'kit.logger[level](' })
finish('One call chooses its level at run time. I moved it too.')`

export default definePlugin({
  name: 'scripted-model',
  inject: ['llm'],
  apply(ctx) {
    ctx.llm.register(ctx, 'scripted', {
      assertReady() {},
      async stream(_, { messages }) {
        if (messages.at(-1)?.role === 'tool')
          return { text: 'That did not work.', reasoning: '', calls: [], finish: 'stop' }
        const call = { id: 'mend', name: 'run_code', args: JSON.stringify({ code }) }
        return { text: '', reasoning: '', calls: [call], finish: 'calls' }
      },
    })
  },
})
