import { formatPath } from '../base/json.ts'
import { plural } from '../base/text.ts'
import type { Tool } from '../seams/tools.ts'
import { shapeOf } from '../tools/core/registry.ts'

/** In bytes, which follow tokens more closely than characters do outside English. */
const indexBytes = 5000

export const isFinder = (tool: Tool): boolean => tool.name === 'find_tools' && !tool.added

/** A measure of a tool's declaration that needs no generator. */
export const sizeOf = (tool: Tool): number => JSON.stringify(shapeOf(tool)).length

/** A tool or a server as a program writes it. */
export function pathOf({ namespace, name }: Partial<Pick<Tool, 'namespace' | 'name'>>): string {
  return formatPath(['tools', namespace, name].filter((key) => key !== undefined))
}

/** Parts the tools whose declarations the model is shown from those that it must search for. */
export function splitCatalog(tools: readonly Tool[], budget: number): { shown: Tool[]; indexed: Tool[] } {
  let left = budget
  const fits = (group: Tool[]): boolean => {
    if (leading(group, left, sizeOf).length < group.length) return false
    left -= group.reduce((sum, tool) => sum + sizeOf(tool), 0)
    return true
  }
  const added = tools.filter((tool) => tool.added)
  // The user's own tools have the first claim on the budget, then all servers together.
  const groups = [
    added.filter((tool) => tool.namespace === undefined),
    added.filter((tool) => tool.namespace !== undefined),
  ]
  const indexed = new Set(tools.some(isFinder) ? groups.filter((group) => !fits(group)).flat() : [])
  const shown = tools.filter((tool) => !indexed.has(tool) && (indexed.size > 0 || !isFinder(tool)))
  return { shown, indexed: [...indexed] }
}

/** Names as many servers as fit, and shares the room that is left among the names of their tools. */
export function catalogIndex(tools: readonly Tool[]): string {
  const byServer = new Map<string, string[]>()
  for (const { namespace, name } of tools) {
    const server = pathOf({ namespace })
    if (!byServer.has(server)) byServer.set(server, [])
    byServer.get(server)?.push(name)
  }
  const servers = [...byServer].map(([server, names]) => ({ head: `- ${server} (${names.length})`, names }))
  const listed = leading(servers, indexBytes, ({ head }) => bytesOf(head))
  let left = listed.reduce((room, { head }) => room - bytesOf(head), indexBytes)
  // Small servers go first, so that what they do not need passes to the large.
  const lines = listed
    .toSorted((a, b) => a.names.length - b.names.length)
    .map(({ head, names }, index) => {
      const text = nameList(names, left / (listed.length - index))
      left -= text ? bytesOf(text) : 0
      return text ? `${head}: ${text}` : head
    })
  const hidden = servers.length - listed.length
  return [
    `The SDK has ${plural(tools.length, 'more tool')}. Before you use one, get its declaration: return await tools.find_tools({ query: "what you need" }). A server's name as the query lists its tools.`,
    ...lines.sort(),
    ...(hidden > 0 ? [`- and ${plural(hidden, 'more server')}, which the search covers too`] : []),
  ].join('\n')
}

/** Whole names only: half of one would be called as it stands. */
export function nameList(names: string[], bytes: number): string {
  const some = leading(names, bytes, bytesOf)
  return some.length > 0 && some.length < names.length ? `${some.join(', ')}, …` : some.join(', ')
}

/** With its separator. */
const bytesOf = (text: string): number => Buffer.byteLength(text) + 2

/** The items from the start whose sizes fit in the room. */
export function leading<Item>(items: readonly Item[], room: number, size: (item: Item) => number): Item[] {
  let left = room
  const end = items.findIndex((item) => {
    left -= size(item)
    return left < 0
  })
  return items.slice(0, end < 0 ? undefined : end)
}
