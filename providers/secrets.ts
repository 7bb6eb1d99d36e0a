import { createHash } from 'node:crypto'
import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import { DshError, definePlugin } from '../kernel/index.ts'
import type { Environment } from '../seams/environment.ts'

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
]

/** A shorter value is a stand-in such as `none`, and masking it would mangle ordinary words. */
const shortestKey = 8

export default definePlugin({
  name: 'secrets',
  inject: ['environment'],
  apply(ctx) {
    const stored = readCredentials(ctx.environment)
    const names = new Set<string>()
    const placeholders = new Map<string, string>()

    function get(name: string): string | undefined {
      names.add(name)
      const values = [ctx.environment.variables[name]?.trim(), stored[name]].filter((value) => value)
      for (const value of values) {
        if (!value || value.length < shortestKey) continue
        const hash = createHash('sha256').update(value).digest('hex').slice(0, 8)
        placeholders.set(value, `[dsh-key ${name} ${hash}]`)
      }
      return values[0]
    }

    for (const name of [...vendorKeys, ...Object.keys(stored)]) get(name)
    ctx.provide('secrets', {
      get,
      mask(text) {
        for (const [key, placeholder] of placeholders) text = text.replaceAll(key, placeholder)
        return text
      },
      unmask(text) {
        for (const [key, placeholder] of placeholders) text = text.replaceAll(placeholder, () => key)
        return text
      },
      scrub(variables) {
        const keys = [...placeholders.keys()]
        const safe = (entry: [string, string | undefined]): entry is [string, string] =>
          entry[1] !== undefined && !names.has(entry[0]) && !keys.some((key) => entry[1]?.includes(key))
        return Object.fromEntries(Object.entries(variables).filter(safe))
      },
    })
  },
})

function readCredentials({ home }: Environment): Record<string, string | undefined> {
  const file = join(home, 'credentials.env')
  const stat = statSync(file, { throwIfNoEntry: false })
  if (!stat) return {}
  if (stat.mode & 0o077) throw new DshError('config-invalid', `${file} is open to other users. Run: chmod 600 ${file}`)
  return parseEnv(new TextDecoder().decode(readFileSync(file))) as Record<string, string>
}
