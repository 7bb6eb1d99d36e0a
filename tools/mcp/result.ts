import { z } from 'zod'
import { DshError } from '../../kernel/index.ts'
import type { Json } from '../../seams/json.ts'
import type { Call } from '../../seams/tools.ts'

const text = z.string().optional().catch(undefined)
const blockSchema = z.object({
  type: text,
  text,
  data: text,
  mimeType: text,
  uri: text,
  resource: z.object({ uri: text, text, blob: text, mimeType: text }).optional().catch(undefined),
})
export const resultSchema = z.object({
  content: z.array(blockSchema).nullish(),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().nullish(),
})

export type ToolResult = z.output<typeof resultSchema>

/** What a program gets. Pictures go to the call, and an error result throws. */
export function unwrap({ content, structuredContent, isError }: ToolResult, call: Call): Json {
  const texts: string[] = []
  const others: string[] = []
  for (const block of content ?? []) {
    const { text, mimeType, uri } = block.resource ?? block
    const base64 = block.data ?? block.resource?.blob
    const label = [block.type, uri, mimeType].filter(Boolean).join(' ')
    if (text !== undefined) texts.push(text)
    else if (base64 && mimeType && /^image\/(png|jpeg|gif|webp)$/.test(mimeType)) {
      call.images.push({ mediaType: mimeType, base64 })
      others.push(`[${label}]`)
    } else others.push(`[${label}${base64 ? ', not shown' : ''}]`)
  }
  const joined = texts.join('\n')
  // Some servers write null for a field that they do not use.
  const structured = structuredContent !== undefined && (structuredContent !== null || texts.length === 0)
  if (isError) {
    const detail = structured ? JSON.stringify(structuredContent) : ''
    const message = [joined, detail !== joined && detail].filter(Boolean).join('\n')
    throw new DshError('tool-failed', message || `${call.name} failed and gave no reason.`)
  }
  const data = structured ? (structuredContent as Json) : parseData(joined)
  if (data === undefined) return [...texts, ...others].join('\n')
  if (others.length > 0) call.notes.push(`${call.name} also gave ${others.join(' ')}`)
  return data
}

function parseData(text: string): Json | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined
  try {
    const value = JSON.parse(text.trim())
    return /\d{16}/.test(text) ? JSON.parse(quoteLongIntegers(text.trim())) : value
  } catch {
    return undefined
  }
}

/** Takes valid JSON. On Node 20 a reviver cannot see a number's digits. */
function quoteLongIntegers(json: string): string {
  let inString = false
  return json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString
    return !inString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token
  })
}
