import { runInNewContext } from 'node:vm'
import { DshError, messageOf } from '../../../kernel/index.ts'
import type { Page } from './download.ts'

/** HTML as Markdown, and other text as it is. */
export async function textOf(page: Page, url: URL, timeoutMs: number): Promise<string> {
  const type = page.contentType.replace(/;.*/, '').trim().toLowerCase()
  const isHtml = /^(text\/html|application\/xhtml\+xml)$/.test(type)
  const text = decode(page, isHtml)
  if (isHtml) return markdownOf(text, url, timeoutMs)
  if (/^(image\/(?!svg)|audio\/|video\/|application\/pdf)/.test(type) || text.includes('\0'))
    throw new DshError('not-text', `${url} is ${type || 'binary'}, and web_fetch reads only text.`)
  return text
}

function decode({ bytes, contentType }: Page, isHtml: boolean): string {
  const head = bytes.toString('latin1', 0, 1024)
  const mark = { '\xef\xbb': 'utf-8', '\xff\xfe': 'utf-16le', '\xfe\xff': 'utf-16be' }[head.slice(0, 2)]
  const [, declared] = /charset=["']?([\w-]+)/i.exec(`${contentType} ${isHtml ? head : ''}`) ?? []
  try {
    return new TextDecoder(mark ?? declared).decode(bytes)
  } catch {
    // No such encoding.
    return bytes.toString()
  }
}

async function markdownOf(html: string, url: URL, timeout: number): Promise<string> {
  const { default: Turndown } = await import('turndown')
  const turndown = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced', bulletListMarker: '-' })
  const link = (text: string, target: string | null): string =>
    target && URL.canParse(target, url.href) && !/^(data|javascript):/i.test(target)
      ? `[${text}](${new URL(target, url).href.replace(/[()]/g, '\\$&')})`
      : text
  turndown
    .remove(['script', 'style', 'noscript', 'template'])
    .addRule('link', { filter: 'a', replacement: (text, node) => link(text.trim(), node.getAttribute('href')) })
    .addRule('image', {
      filter: 'img',
      replacement: (_, node) => link(node.getAttribute('alt') ?? '', node.getAttribute('src')).replace(/^\[/, '!['),
    })
    .addRule('cell', { filter: ['th', 'td'], replacement: (text) => ` ${text.trim().replace(/\n+/g, ' ')} |` })
    .addRule('row', { filter: 'tr', replacement: (text) => `\n|${text}\n` })
  try {
    // The conversion is synchronous, and only vm can put a time limit on that.
    return runInNewContext('convert()', { convert: () => turndown.turndown(html) }, { timeout })
  } catch (error) {
    throw new DshError('fetch-failed', `${url} is too complex to convert to Markdown: ${messageOf(error)}`)
  }
}
