import { fullName, runCodeName } from '../base/calls.ts'
import type { JsonObject } from '../seams/json.ts'
import type { Tool } from '../seams/tools.ts'
import { pathOf } from './catalog.ts'

/** The one-call program that a direct call to an SDK tool stands for. Models spell the name in several ways. */
export function programForCall(
  tools: readonly Tool[],
  name: string,
  args: JsonObject,
): { name: string; args: JsonObject } | undefined {
  const bare = name.replace(/^(tools|functions)\./, '')
  const spellings = [name, bare, bare.replace(/^mcp__/, '').replace('__', '.')]
  const tool = spellings
    .map((spelling) => tools.find((known) => !known.modelOnly && fullName(known) === spelling))
    .find(Boolean)
  if (!tool) return undefined
  const code = `return await ${pathOf(tool)}(${JSON.stringify(args)})`
  return { name: runCodeName, args: { code, description: `Call ${fullName(tool)}` } }
}
