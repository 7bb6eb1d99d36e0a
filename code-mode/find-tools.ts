import { z } from 'zod'
import { fullName } from '../base/calls.ts'
import { brief, plural } from '../base/text.ts'
import { definePlugin } from '../kernel/index.ts'
import type { Tool, Tools } from '../seams/tools.ts'
import { isFinder, leading, nameList, pathOf, sizeOf } from './catalog.ts'
import { searchTools } from './search.ts'

const othersNamed = 20

export default definePlugin({
  name: 'find-tools',
  inject: ['tools'],
  apply(ctx) {
    ctx.tools.register(ctx, {
      name: 'find_tools',
      description:
        'The declarations of the SDK\'s tools that best match a query: keywords, or exact names. A server\'s name lists its tools, and "core" gives the built-in ones.',
      input: z.object({
        query: z.string().max(1000),
        limit: z.int().min(1).optional().describe('How many to declare. Default 5.'),
      }),
      output: z.string(),
      readOnly: true,
      run: ({ query, limit }, { call }) => find(ctx.tools, call.tools, query.trim(), limit),
    })
    // A model that calls tools directly has been offered them all.
    ctx.on('tools/offer', (_, next) => next().filter((tool) => !isFinder(tool)))
  },
})

async function find(registry: Tools, all: readonly Tool[], query: string, limit?: number): Promise<string> {
  const tools = all.filter((tool) => !tool.modelOnly)
  const server = tools.filter(({ namespace }) => namespace !== undefined && isNamed(query, namespace, { namespace }))
  if (server.length === 0 && /^(core)?$/i.test(query)) return registry.declare(tools.filter((tool) => !tool.added))
  const exact = server.length > 0 ? [] : namedIn(tools, query)
  const found = [server, exact].find((some) => some.length > 0) ?? (await searchTools(all, query))
  const [best] = found
  if (!best) return `No tool matches "${brief(query)}". Try other words, or the name of a server.`

  const wanted = found.slice(0, limit ?? (found === exact ? othersNamed : 5))
  // A declaration is smaller than its schemas, so this leaves room for the names. The best is given at any size.
  const declared = leading(wanted, Math.max(registry.outputChars / 3, sizeOf(best)), sizeOf)
  const rest = found.slice(declared.length)
  // Declarations come sorted by name, which hides the ranking.
  const ranking = found === server || found === exact ? '' : `// Best first: ${declared.map(pathOf).join(', ')}\n`
  const text = `${ranking}${await registry.declare(declared)}`
  if (rest.length === 0) return text
  const names = server.length > 0 ? rest.map(({ name }) => name) : rest.slice(0, othersNamed).map(pathOf)
  const lead = server.length > 0 ? `This server has ${plural(rest.length, 'more tool')}` : 'The next best matches'
  return `${text}// ${lead} (give names as the query to see them): ${nameList(names, registry.outputChars / 8)}\n`
}

/** The tools that a query names, if it is nothing but their names. */
function namedIn(tools: Tool[], query: string): Tool[] {
  const words = query.split(/[\s,]+/)
  // Plain words such as "read file" are keywords, even if each is also a tool.
  if (!/[_.[-]|[a-z][A-Z]/.test(query) || words.length > othersNamed) return []
  const groups = words.map((word) => tools.filter((tool) => word === tool.name || isNamed(word, fullName(tool), tool)))
  return groups.every((group) => group.length > 0) ? [...new Set(groups.flat())] : []
}

function isNamed(query: string, name: string, place: Parameters<typeof pathOf>[0]): boolean {
  return query.toLowerCase() === name.toLowerCase() || (query.startsWith('tools') && query === pathOf(place))
}
