import type MiniSearch from 'minisearch'
import { isObject } from '../base/json.ts'
import type { Tool } from '../seams/tools.ts'
import { jsonSchemasOf } from '../tools/core/schema.ts'

const indexes = new WeakMap<readonly Tool[], Promise<MiniSearch>>()
const filler = new Set('a an and are as at be by for from i in is it me my of on or that the this to with'.split(' '))

/** The SDK's tools that match a query, best first. */
export async function searchTools(tools: readonly Tool[], query: string): Promise<Tool[]> {
  const index = indexes.get(tools) ?? indexOf(tools)
  indexes.set(tools, index)
  const asked = new Set(wordsOf(query).map(termOf))
  // A name that the query covers is a better match than a longer one that only contains the query.
  const covered = ({ name }: Tool): number => {
    const terms = wordsOf(name).flatMap((word) => termOf(word) ?? [])
    return terms.filter((term) => asked.has(term)).length / (terms.length || 1)
  }
  return (await index)
    .search(query, {
      boost: { name: 1.5, server: 2, parameters: 0.3 },
      prefix: (term) => term.length > 2,
      fuzzy: (term) => (term.length > 4 ? 0.2 : false),
    })
    .flatMap(({ id, score }) => {
      const tool = tools[id]
      return tool ? { tool, score: score * (1 + covered(tool)) } : []
    })
    .sort((a, b) => b.score - a.score)
    .map(({ tool }) => tool)
}

async function indexOf(tools: readonly Tool[]): Promise<MiniSearch> {
  const { default: Index } = await import('minisearch')
  const index = new Index({
    fields: ['name', 'server', 'description', 'parameters'],
    tokenize: wordsOf,
    processTerm: termOf,
  })
  for (const [id, tool] of tools.entries()) {
    if (tool.modelOnly) continue
    const { input } = jsonSchemasOf(tool)
    const parameters = Object.keys(isObject(input) && isObject(input.properties) ? input.properties : {}).join(' ')
    index.add({ id, name: tool.name, server: tool.namespace, description: tool.description.slice(0, 1000), parameters })
  }
  return index
}

/** Splits at punctuation and changes of case, and keeps `GitHub` whole as well. Each Han character is a word. */
function wordsOf(text: string): string[] {
  return (text.replace(/\p{sc=Han}/gu, ' $& ').match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).flatMap((word) => {
    const parts = word.split(/(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u)
    return parts.length > 1 ? [word, ...parts] : parts
  })
}

/** Folds case and English plurals. */
function termOf(word: string): string | null {
  const lower = word.toLowerCase()
  if (filler.has(lower)) return null
  return lower.replace(/(?<=..)ies$/, 'y').replace(/(?<=ch|sh|ss|x)es$|(?<=.[^s])s$/, '')
}
