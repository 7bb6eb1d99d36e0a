import { z } from 'zod'
import { definePlugin } from '../../../kernel/index.ts'
import type {} from '../../../seams/web.ts'

const tool = definePlugin({
  name: 'web-search-tool',
  inject: ['tools', 'webSearch'],
  apply(ctx) {
    ctx.tools.register(ctx, {
      name: 'web_search',
      description: 'Search the web.',
      input: z.object({ query: z.string().trim().min(1).max(400), count: z.int().min(1).max(20).default(10) }),
      output: z.object({ results: z.array(z.object({ title: z.string(), url: z.string(), snippet: z.string() })) }),
      readOnly: true,
      render: ({ results }) =>
        results.map(({ title, url, snippet }) => `${title}\n${url}\n${snippet}`).join('\n\n') || 'No results.',
      run: async ({ query, count }, { signal }) => ({ results: await ctx.webSearch.search(query, { count, signal }) }),
    })
  },
})

// A child may stay pending, so the tool is there exactly while an engine is.
export default definePlugin({ name: 'web-search', apply: (ctx) => void ctx.plugin(tool) })
