import { isObject } from '../../base/json.ts'
import type { Json, JsonObject } from '../../seams/json.ts'
import type { ToolOffer } from '../../seams/llm.ts'

const refusedAtTop = ['anyOf', 'oneOf', 'allOf', 'enum', 'not']
/** A schema can refer to itself. */
const maxDepth = 4

/**
 * Anthropic and OpenAI refuse a whole request if one tool's schema has `anyOf` or the like at its top. Such a tool is
 * offered with the properties of all its branches, and the rule moves to its description. Calls are still checked
 * against the real schema.
 */
export function portableTool(tool: ToolOffer): ToolOffer {
  const schema = tool.parameters
  if (!isObject(schema) || !refusedAtTop.some((key) => key in schema)) return tool
  const entries = Object.entries(schema)
  const rule = Object.fromEntries(entries.filter(([key]) => refusedAtTop.includes(key)))
  const rest = Object.fromEntries(entries.filter(([key]) => !refusedAtTop.includes(key)))
  return {
    ...tool,
    description: `${tool.description}\nThe arguments must also fit this schema: ${JSON.stringify(rule)}`,
    parameters: { ...rest, type: 'object', properties: mergeProperties(branchesOf(schema, schema, 0)) },
  }
}

/** The schema itself, and all that it combines. */
function branchesOf(schema: Json | undefined, root: JsonObject, depth: number): JsonObject[] {
  if (!isObject(schema) || depth > maxDepth) return []
  const [, section = '', name = ''] = /^#\/(\$defs|definitions)\/(.+)$/.exec(String(schema.$ref)) ?? []
  const definitions = root[section]
  const inner = [schema.anyOf, schema.oneOf, schema.allOf, isObject(definitions) ? definitions[name] : undefined]
  return [schema, ...inner.flat().flatMap((branch) => branchesOf(branch, root, depth + 1))]
}

function mergeProperties(branches: JsonObject[]): JsonObject {
  const all = branches.flatMap(({ properties }) => (isObject(properties) ? Object.entries(properties) : []))
  const merged = all.map(([name]) => {
    const texts = all.filter(([other]) => other === name).map(([, schema]) => JSON.stringify(schema))
    const choices: Json[] = [...new Set(texts)].map((text) => JSON.parse(text))
    return [name, choices.length === 1 ? choices[0] : { anyOf: choices }]
  })
  return Object.fromEntries(merged)
}
