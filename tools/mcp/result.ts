import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { replaceLongIntegers } from '../../base/long-integers.ts'
import { cutNote } from '../../base/report/cut-notes.ts'
import { wholeCharacter } from '../../base/report/fit.ts'
import { brief } from '../../base/text.ts'
import { DshError } from '../../kernel/index.ts'
import type { BinaryContent } from '../../seams/events.ts'
import type { Json } from '../../seams/json.ts'
import type { Image } from '../../seams/llm.ts'
import type { Call } from '../../seams/tools.ts'

const maxNoteChars = 4000

const text = z.string().optional().catch(undefined)
export const blockSchema = z.object({
  type: text,
  text,
  data: text,
  mimeType: text,
  uri: text,
  name: text,
  description: text,
  resource: z.object({ uri: text, text, blob: text, mimeType: text }).optional().catch(undefined),
})
export const resultSchema = z.object({
  content: z.array(blockSchema).nullish(),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().nullish(),
})

export type ToolResult = z.output<typeof resultSchema>

/** Sorts content into text, pictures and other binary data, with a label for each block that is not text. */
export function splitBlocks(content: z.output<typeof blockSchema>[]): {
  texts: string[]
  images: Image[]
  binaries: BinaryContent[]
  others: string[]
} {
  const texts: string[] = []
  const images: Image[] = []
  const binaries: BinaryContent[] = []
  const others: string[] = []
  for (const block of content) {
    const { text, mimeType, uri } = block.resource ?? block
    const base64 = block.data ?? block.resource?.blob
    const about = brief([block.name, block.description].filter(Boolean).join(': '), 500)
    const label = [block.type, uri, mimeType, about && `(${about})`].filter(Boolean).join(' ')
    if (text !== undefined) texts.push(text)
    else if (base64 && mimeType && /^image\/(png|jpeg|gif|webp)$/.test(mimeType)) {
      images.push({ mediaType: mimeType, base64 })
      others.push(`[${label}]`)
    } else if (base64) {
      binaries.push({ uri, mimeType, base64 })
      others.push(`[${label}, not shown]`)
    } else others.push(`[${label}]`)
  }
  return { texts, images, binaries, others }
}

/** What a program gets. Pictures and other text go to the model by way of the call, and an error result throws. */
export function unwrap({ content, structuredContent, isError }: ToolResult, call: Call): Json {
  const { texts, images, binaries, others } = splitBlocks(content ?? [])
  call.images.push(...images)
  if (binaries.length > 0) noteBinaries(call, binaries)
  const joined = texts.join('\n')
  // Some servers write null for a field that they do not use.
  const structured = structuredContent !== undefined && (structuredContent !== null || texts.length === 0)
  if (isError) {
    const detail = structured ? JSON.stringify(structuredContent) : ''
    const message = [joined, detail !== joined && detail, ...others].filter(Boolean).join('\n')
    throw new DshError('tool-failed', message || `${call.name} failed and gave no reason.`)
  }
  const data = structured ? (structuredContent as Json) : parseData(joined)
  if (data === undefined) return [...texts, ...others].join('\n')
  if (others.length > 0) call.notes.push(`${call.name} also gave ${others.join(' ')}`)
  const remarks = structured && !repeats(joined, data) ? texts.filter((text) => !repeats(text, data)) : []
  if (remarks.length > 0) noteText(call, remarks.join('\n'))
  return data
}

/** A text that is too long for a note is logged whole, so that `read_output` can give the rest. */
function noteText(call: Call, text: string): void {
  const offset = wholeCharacter(text, maxNoteChars)
  const length = text.length - offset
  if (length > 0) call.agent.session.append('tool/text', { call: call.id, text })
  const cut = length > 0 ? ` ${cutNote(`${call.id}.text`, { offset, length }, Infinity)}` : ''
  call.notes.push(`${call.name} also gave this text: ${JSON.stringify(text.slice(0, offset))}${cut}`)
}

/** No model can be shown a sound or an archive. It is logged, so that a program can fetch it and save it. */
function noteBinaries(call: Call, items: BinaryContent[]): void {
  call.agent.session.append('tool/binary', { call: call.id, items })
  const fetch = `tools.read_output({ id: "${call.id}.binary" })`
  call.notes.push(`${call.name} gave binary data. ${fetch} has it as JSON: a list of { uri, mimeType, base64 }.`)
}

/**
 * Whether a text says only what the data does. A note holds back a program's answer, so a copy must not become one.
 * Servers copy the whole, or a field, or each item of a list in a block of its own.
 */
function repeats(text: string, data: Json): boolean {
  const trimmed = text.trim()
  if (trimmed === '') return true
  const fields = typeof data === 'object' && data !== null ? Object.values(data) : []
  const parts = [data, ...fields, ...fields.filter(Array.isArray).flat()]
  if (parts.some((part) => typeof part === 'string' && part.trim() === trimmed)) return true
  try {
    const parsed: unknown = JSON.parse(trimmed)
    // The data has such an integer rounded, so only the text has its digits.
    if (replaceLongIntegers(trimmed, () => '') !== trimmed) return false
    return parts.some((part) => isDeepStrictEqual(part, parsed))
  } catch {
    return false
  }
}

function parseData(text: string): Json | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined
  try {
    const value = JSON.parse(text.trim())
    const quoted = replaceLongIntegers(text, (digits) => `"${digits}"`)
    return quoted === text ? value : JSON.parse(quoted.trim())
  } catch {
    return undefined
  }
}
