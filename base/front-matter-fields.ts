// Reads the keys of front matter. It is meant to be YAML, but other agents accept much that is not, so public files have
// lines such as `description: Use when: ...`, `argument-hint: [a] [b]`, and whole examples with no indentation. Where the
// whole is not YAML, each key is read alone, and a value that is still not YAML is taken as the text that was typed.
import { parseDocument } from 'yaml'
import { DshError } from '../kernel/index.ts'
import { isObject } from './json.ts'

type Fields = Record<string, unknown>

/** These hold prose, in which `#12` is no comment and `[file]` is no list. */
const proseKeys = ['description', 'argument-hint']
/** The speakers of an example in a description are not keys. */
const keyLine = /^(?!(?:Context|Examples?|[Uu]ser|[Aa]ssistant):)(?=[\w-]+[ \t]*:(?:\s|$))/m

const parse = (yaml: string) => parseDocument(yaml, { schema: 'failsafe', uniqueKeys: false, logLevel: 'silent' })
const fieldsOf = (value: unknown): Fields => (isObject(value) ? value : {})
const count = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0

export function parseFields(source: string): Fields {
  const matter = source.replaceAll('\u00a0', ' ').replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length))
  const entries = matter.split(keyLine).flatMap(entryOf)
  const whole = parse(matter)
  const [error] = whole.errors
  if (error && (entries.length === 0 || entries.some(isCutOff)))
    throw new DshError('file-unfit', `its front matter is not YAML. ${error.message.split(':\n')[0]}.`)
  const fields = error ? Object.fromEntries(entries.map((it) => [it.key, readAlone(it)])) : fieldsOf(whole.toJS())
  for (const { key, text } of entries)
    if (proseKeys.includes(key) && /^[^"'|>]/.test(text)) fields[key] = text.replace(/\s+/g, ' ')
  return fields
}

interface Entry {
  key: string
  /** All that follows the colon. */
  text: string
  source: string
}

function entryOf(source: string): Entry[] {
  const [, key, text = ''] = /^([\w-]+)[ \t]*:(.*)/s.exec(source) ?? []
  return key === undefined ? [] : [{ key, text: text.replace(/\n#.*/g, '').trim(), source }]
}

/** A list or a mapping that is never closed may have lost items. */
function isCutOff({ text }: Entry): boolean {
  return /^[[{]/.test(text) && count(text, /[[{]/g) > count(text, /[\]}]/g)
}

function readAlone({ key, text, source }: Entry): unknown {
  const document = parse(source)
  const isYaml = document.errors.length === 0 && !text.startsWith('*')
  return isYaml ? fieldsOf(document.toJS())[key] : text.replace(/^(["'])(.*)\1$|^[|>][+-]?\n/s, '$2').trim()
}
