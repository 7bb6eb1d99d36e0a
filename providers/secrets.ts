import { createHash } from 'node:crypto'
import { existsSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import { writePrivate } from '../base/atomic-write.ts'
import { stampOf } from '../base/file-stamp.ts'
import { readUserText } from '../base/user-files.ts'
import { DshError, definePlugin, messageOf } from '../kernel/index.ts'

const vendorKeys = [
  'DEEPSEEK_API_KEY',
  'OPENAI_API_KEY',
  'ANTHROPIC_API_KEY',
  'ANTHROPIC_AUTH_TOKEN',
  'AZURE_OPENAI_API_KEY',
  'AWS_BEARER_TOKEN_BEDROCK',
  'AWS_SECRET_ACCESS_KEY',
  'AWS_SESSION_TOKEN',
  'GEMINI_API_KEY',
  'GOOGLE_API_KEY',
  'OPENROUTER_API_KEY',
  'OLLAMA_API_KEY',
  'COMPAT_API_KEY',
  'BRAVE_API_KEY',
  'E2B_API_KEY',
  'TEMPORAL_API_KEY',
]

/** A shorter value is a stand-in such as `none`, and masking it would mangle ordinary words. */
const shortestKey = 8

/** Keys that the user entered in place of one in the environment, for every session of this process. */
const enteredKeys = new Map<string, string>()

export default definePlugin({
  name: 'secrets',
  inject: ['environment'],
  apply(ctx) {
    const file = join(ctx.environment.home, 'credentials.env')
    let stamp = stampOf(file)
    let stored = readCredentials(file)
    const given = new Map<string, string>()
    const names = new Set<string>()
    const placeholders = new Map<string, string>()

    function get(name: string): string | undefined {
      if (stampOf(file) !== stamp) reload()
      names.add(name)
      const values = [
        given.get(name),
        enteredKeys.get(`${file} ${name}`),
        ctx.environment.variables[name]?.trim(),
        stored[name],
      ].filter((value) => value)
      for (const value of values) hide(name, value)
      return values[0]
    }

    function hide(name: string, value: string | undefined): void {
      if (!value || value.length < shortestKey) return
      const hash = createHash('sha256').update(value).digest('hex').slice(0, 8)
      placeholders.set(value, `[dsh-key ${name} ${hash}]`)
    }

    /** A key that is mended in the file takes effect at once. If the file cannot be used, the last good keys stay. */
    function reload(): void {
      stamp = stampOf(file)
      try {
        stored = readCredentials(file)
      } catch (error) {
        ctx.emit('warning', messageOf(error))
      }
    }

    for (const name of [...vendorKeys, ...Object.keys(stored)]) get(name)
    ctx.provide('secrets', {
      get,
      use(name, key) {
        given.set(name, key)
        get(name)
      },
      hide,
      save(name, key) {
        writePrivate(file, withKey(file, name, key))
        enteredKeys.delete(`${file} ${name}`)
        // The environment comes first, so only a key that must beat it is kept in memory as well.
        if (ctx.environment.variables[name]?.trim()) enteredKeys.set(`${file} ${name}`, key)
        get(name)
      },
      mask(text) {
        for (const [key, placeholder] of placeholders) text = text.replaceAll(key, placeholder)
        return text
      },
      unmask(text) {
        if (!text.includes('[dsh-key ')) return text
        for (const [key, placeholder] of placeholders) text = text.replaceAll(placeholder, () => key)
        return text
      },
      partialKeyLength: (text) => Math.max(0, ...[...placeholders.keys()].map((key) => overlap(text, key))),
      scrub(variables) {
        const keys = [...placeholders.keys()]
        const safe = (entry: [string, string | undefined]): entry is [string, string] =>
          entry[1] !== undefined && !names.has(entry[0]) && !keys.some((key) => entry[1]?.includes(key))
        return Object.fromEntries(Object.entries(variables).filter(safe))
      },
    })
  },
})

/** The length of the longest end of `text` with which `key` begins. */
function overlap(text: string, key: string): number {
  let length = Math.min(text.length, key.length)
  while (!text.endsWith(key.slice(0, length))) length--
  return length
}

/** The text of the credentials file with one key set. Its other lines stay as they are. */
function withKey(file: string, name: string, key: string): string {
  const lines = existsSync(file) ? readUserText(file).trimEnd().split(/\r?\n/) : []
  const others = lines.filter((line) => /^\s*(?:export\s+)?(\w+)\s*=/.exec(line)?.[1] !== name)
  return `${[...others, `${name}='${key}'`].join('\n')}\n`
}

function readCredentials(file: string): Record<string, string | undefined> {
  const stat = statSync(file, { throwIfNoEntry: false })
  if (!stat) return {}
  if (stat.mode & 0o077) throw new DshError('config-invalid', `${file} is open to other users. Run: chmod 600 ${file}`)
  return parseEnv(new TextDecoder().decode(readFileSync(file))) as Record<string, string>
}
