import { isUtf8 } from 'node:buffer'
import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { imageOf, maxImageBytes, maxImages } from '../base/image.ts'
import { codeOf, DshError, messageOf } from '../kernel/index.ts'
import type { Input } from '../seams/events.ts'

export interface Attachment {
  name: string
  bytes: Buffer
}

const maxTextBytes = 256 * 2 ** 10

/** A message with files: text goes into it, and images beside it. Throws a usage error for any other file. */
export function withAttachments(text: string, files: Attachment[]): Input {
  const parts = files.map(toInput)
  const images = parts.flatMap((part) => part.images ?? [])
  if (images.length > maxImages)
    throw new DshError('usage', `${images.length} images are attached, and the limit is ${maxImages}.`)
  const whole = [text, ...parts.map((part) => part.text)].filter(Boolean).join('\n\n')
  return { text: whole, ...(images.length > 0 && { images }) }
}

export function isImage({ name, bytes }: Attachment): boolean {
  return imageOf(name, bytes) !== undefined
}

/** Stops just past the limit, so that a huge file or an endless pipe is refused at once. */
export async function readAttachment(name: string): Promise<Attachment> {
  const reasons: Record<string, string> = { ENOENT: 'there is no such file.', EISDIR: 'it is a folder. Name a file.' }
  const bytes = await buffer(createReadStream(name, { end: maxImageBytes })).catch((error: unknown) => {
    throw refusal(name, reasons[codeOf(error) ?? ''] ?? messageOf(error))
  })
  if (bytes.length > maxImageBytes) throw refusal(name, 'the limit is 3.75 MB for an image and 256 KB for text.')
  return { name, bytes }
}

function toInput({ name, bytes }: Attachment): Input {
  const label = JSON.stringify(name)
  try {
    const image = imageOf('it', bytes)
    if (image) return { text: `[Attached image ${label}]`, images: [image] }
  } catch (error) {
    throw refusal(name, messageOf(error))
  }
  if (!isUtf8(bytes) || bytes.includes(0))
    throw refusal(name, 'it is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image. Convert it first.')
  if (bytes.length > maxTextBytes)
    throw refusal(name, 'the limit for text is 256 KB. Name it in the task instead, and dsh reads what it needs.')
  return { text: `<attachment name=${label}>\n${new TextDecoder().decode(bytes)}\n</attachment>` }
}

const refusal = (name: string, reason: string): DshError => new DshError('usage', `Cannot attach ${name}: ${reason}`)

/** Takes apart what `withAttachments` put together, so that a message that was not sent can be edited again. */
export function splitAttachments({ text, images = [] }: Input): { text: string; files: Attachment[] } {
  const files: Attachment[] = []
  const unnamed = [...images]
  const label = String.raw`("(?:[^"\\\p{Cc}]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")`
  const part = String.raw`\[Attached image ${label}\]|<attachment name=${label}>\n(.*?)\n</attachment>`
  const attached = new RegExp(String.raw`(?:^|\n\n)(?:${part})(?=$|\n\n(?:\[Attached image |<attachment name=))`, 'gsu')
  const typed = text.replace(attached, (whole, imageName?: string, fileName?: string, content?: string) => {
    const image = imageName ? unnamed.shift() : undefined
    if (imageName && image) files.push({ name: JSON.parse(imageName), bytes: Buffer.from(image.base64, 'base64') })
    else if (fileName) files.push({ name: JSON.parse(fileName), bytes: Buffer.from(content ?? '') })
    else return whole
    return ''
  })
  for (const { base64 } of unnamed) files.push({ name: 'image', bytes: Buffer.from(base64, 'base64') })
  return { text: typed, files }
}
