// Messages as the protocol has them, a list of blocks, and as dsh has them, a text with images.
import { fileURLToPath } from 'node:url'
import type { ContentBlock, ToolCallContent } from '@agentclientprotocol/sdk'
import { displayPath } from '../../base/paths.ts'
import { DshError } from '../../kernel/index.ts'
import type { Input } from '../../seams/events.ts'
import type { Image } from '../../seams/llm.ts'
import { type Attachment, isImage, splitAttachments, withAttachments } from '../../session/attachments.ts'

/** A linked file is only named, so that the model reads it through a tool, under the session's policy. */
export function inputOf(blocks: ContentBlock[], root: string): Input {
  const files: Attachment[] = []
  let text = ''
  for (const block of blocks) {
    if (block.type === 'text') text = append(text, block.text, '\n')
    else if (block.type === 'resource_link') text = `${append(text, `@${nameOf(block.uri, root)}`, ' ')} `
    else files.push(attachmentOf(block, root))
    // An editor cuts a sentence in two at a file that it mentions, and the sentence needs that name.
    if (block.type === 'resource' && /\s$/.test(text)) text += `@${nameOf(block.resource.uri, root)} `
  }
  const input = withAttachments(text.trimEnd(), files)
  if (input.text === '') throw new DshError('usage', 'The message is empty.')
  return input
}

/** Puts the separator between two texts, unless there is white space already. */
function append(text: string, more: string, separator: string): string {
  if (/(^|\s)$/.test(text)) return text.endsWith(' ') ? text + more.replace(/^ /, '') : text + more
  return /^\s/.test(more) ? text + more : text + separator + more
}

function attachmentOf(block: Exclude<ContentBlock, { type: 'text' | 'resource_link' }>, root: string): Attachment {
  if (block.type === 'audio') throw new DshError('usage', 'dsh cannot take audio. Send text, images or files.')
  if (block.type === 'resource') {
    const { resource } = block
    const bytes = 'text' in resource ? Buffer.from(resource.text) : Buffer.from(resource.blob, 'base64')
    return { name: nameOf(resource.uri, root), bytes }
  }
  const image = { name: block.uri ? nameOf(block.uri, root) : 'image', bytes: Buffer.from(block.data, 'base64') }
  if (!isImage(image))
    throw new DshError('usage', `Cannot attach ${image.name}: it is not a PNG, JPEG, GIF or WebP image.`)
  return image
}

/** A file's path as the tools take it, with the lines that were selected, if any. Any other address stays as it is. */
function nameOf(uri: string, root: string): string {
  try {
    return displayPath(root, fileURLToPath(uri)) + new URL(uri).hash
  } catch {
    return uri
  }
}

/** A logged message, for showing it again. Of an attached text file only the name is shown. */
export function blocksOf(input: Input): ContentBlock[] {
  const { text, files } = splitAttachments(input)
  const names = files.filter((file) => !isImage(file)).map(({ name }) => `[Attached file ${name}]`)
  const whole = [text, ...names].filter(Boolean).join('\n\n')
  return [...(whole ? [{ type: 'text' as const, text: whole }] : []), ...(input.images ?? []).map(imageBlock)]
}

export function imageBlock({ mediaType, base64 }: Image): ContentBlock {
  return { type: 'image', mimeType: mediaType, data: base64 }
}

export function textContent(text: string): ToolCallContent {
  return { type: 'content', content: { type: 'text', text } }
}

/** Editors show text as Markdown. The fence is longer than any inside, so the text cannot end it. */
export function codeBlock(text: string, language = ''): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2)
  const fence = '`'.repeat(longest + 1)
  return `${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`
}
