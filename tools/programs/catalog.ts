import { brief, plural } from '../../seams/text.ts'
import type { Tool } from '../../seams/tools.ts'
import { shapeOf } from '../registry.ts'

const indexChars = 6000

/** Parts the tools whose declarations the model is shown from those that it must search for. */
export function splitCatalog(tools: readonly Tool[], budget: number): { shown: Tool[]; indexed: Tool[] } {
  let left = budget
  const fits = (group: Tool[]): boolean => {
    const size = group.reduce((sum, tool) => sum + JSON.stringify(shapeOf(tool)).length, 0)
    if (size > left) return false
    left -= size
    return true
  }
  const added = tools.filter((tool) => tool.added)
  // The user's own tools have the first claim on the budget, then all servers together.
  const groups = [
    added.filter((tool) => tool.namespace === undefined),
    added.filter((tool) => tool.namespace !== undefined),
  ]
  const searchable = tools.some((tool) => tool.name === 'find_tools' && !tool.namespace)
  const indexed = new Set(searchable ? groups.filter((group) => !fits(group)).flat() : [])
  const shown = tools.filter(
    (tool) => !indexed.has(tool) && (indexed.size > 0 || tool.added || tool.name !== 'find_tools'),
  )
  return { shown, indexed: [...indexed] }
}

/** Names each server with as many of its tools as fit. */
export function catalogIndex(tools: readonly Tool[]): string {
  const servers = new Map<string, string[]>()
  for (const { namespace, name } of tools) {
    const key =
      namespace === undefined
        ? 'tools'
        : /^[A-Za-z_$][\w$]*$/.test(namespace)
          ? `tools.${namespace}`
          : `tools[${JSON.stringify(namespace)}]`
    if (!servers.has(key)) servers.set(key, [])
    servers.get(key)?.push(name)
  }
  const room = Math.floor(indexChars / servers.size)
  const lines = [...servers].map(([server, names]) => {
    const head = `- ${server} (${names.length})`
    return room - head.length > 20 ? `${head}: ${brief(names.join(', '), room - head.length)}` : head
  })
  const listed = lines
    .join('\n')
    .slice(0, indexChars * 1.1)
    .split('\n')
    .filter((line, index) => line === lines[index])
  const rest = lines.length > listed.length ? [`- and ${plural(lines.length - listed.length, 'more server')}`] : []
  const lead = `The SDK has ${plural(tools.length, 'more tool')}. Before you use one, get its declaration: return await tools.find_tools({ query: "what you need" }).`
  return [lead, ...listed, ...rest].join('\n')
}
