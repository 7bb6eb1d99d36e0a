// Reads the Markdown files that define skills, commands and subagents: optional YAML between two `---` lines, then a body.
import { DshError } from '../kernel/index.ts'

export interface Markdown {
  hasFrontMatter: boolean
  body: string
  has(key: string): boolean
  /** Nothing if the key is missing or empty. */
  text(key: string): string | undefined
  /** A YAML list, or words between commas or spaces. Brackets keep their content together, as in `Bash(git add, git log)`. */
  list(key: string): string[] | undefined
}

const grantingKeys = ['allowed-tools', 'allowedTools', 'permissionMode', 'hooks', 'mcpServers']
const inlineCommand = /(?<=^|\s)!`[^`\n]+`|^```!/m

export async function parseMarkdown(text: string): Promise<Markdown> {
  const fence = /^---[^\S\n]*$/gm
  // A generator may put a comment above the front matter.
  const whole = text.replace(/^\s*<!--(?:(?!-->).)*-->\s*(?=^---[^\S\n]*\n[\w-]+:)/msy, '').trimStart()
  const open = fence.exec(whole)
  const close = fence.exec(whole)
  const hasFrontMatter = open?.index === 0
  if (hasFrontMatter && !close) throw invalid('its front matter has no closing --- line.')
  const fields = hasFrontMatter && close ? await readFields(whole.slice(3, close.index)) : {}
  return {
    hasFrontMatter,
    body: (hasFrontMatter && close ? whole.slice(close.index + 3) : whole).trim(),
    has: (key) => Object.hasOwn(fields, key),
    text: (key) => (typeof fields[key] === 'string' && fields[key].trim()) || undefined,
    list(key) {
      const value = fields[key]
      if (value === undefined || value === '') return undefined
      const words = [value].flat().filter((item) => typeof item === 'string')
      return words.join(',').match(/(?:[^\s,()"'[\]]|\([^)]*\))+/g) ?? []
    },
  }
}

/** The body's first line, for a file that does not describe itself. */
export const firstLine = ({ body }: Markdown): string => body.split('\n', 1)[0]?.replace(/^#+\s*/, '') ?? ''

/** A sentence on what the file asks for in vain, if anything: rights, inline commands, and the `unsupported` keys. */
export function describeIgnored(file: string, markdown: Markdown, unsupported: string[]): string | undefined {
  const ignored = [...grantingKeys, ...unsupported].filter(markdown.has)
  if (inlineCommand.test(markdown.body)) ignored.push('inline shell commands (!`…`)')
  if (ignored.length === 0) return undefined
  return `${file}: dsh ignores ${ignored.join(', ')}. The session's own settings and policy apply.`
}

/** The YAML library loads only once a file has front matter. */
async function readFields(source: string): Promise<Record<string, unknown>> {
  return (await import('./front-matter-fields.ts')).parseFields(source)
}

const invalid = (reason: string): DshError => new DshError('file-unfit', reason)
