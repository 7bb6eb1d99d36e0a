import { z } from 'zod'
import { readAtMost } from '../base/bounded.ts'
import { parseJson } from '../base/json.ts'
import { proxyFetch } from '../base/proxy.ts'
import { DshError, definePlugin, messageOf } from '../kernel/index.ts'
import type { Secrets } from '../seams/environment.ts'
import type { SearchResult } from '../seams/web.ts'

interface Engine {
  request(query: string, count: number): { url: URL; headers?: Record<string, string> }
  results: z.ZodType<SearchResult[]>
  /** What to check when it refuses. */
  hint: string
}

const text = z
  .string()
  .nullish()
  .transform((given) => given ?? '')

function address(base: string, path: string, query: Record<string, string>): URL {
  return new URL(`${path}?${new URLSearchParams(query)}`, base.replace(/\/?$/, '/'))
}

const searxng = (base: string): Engine => ({
  request: (q) => ({ url: address(base, 'search', { q, format: 'json' }) }),
  results: z
    .object({ results: z.array(z.object({ title: text, url: text, content: text })) })
    .transform(({ results }) => results.map(({ content, ...rest }) => ({ ...rest, snippet: content }))),
  hint: 'Check the url, and that the instance lists json under search.formats.',
})

const brave = (secrets: Secrets, base = 'https://api.search.brave.com'): Engine => ({
  request(q, count) {
    const key = secrets.get('BRAVE_API_KEY')
    if (!key) throw new DshError('config-invalid', 'Brave Search needs a key. Set BRAVE_API_KEY.')
    return {
      url: address(base, 'res/v1/web/search', { q, count: String(count), text_decorations: 'false' }),
      headers: { 'x-subscription-token': key },
    }
  },
  results: z
    .object({ web: z.object({ results: z.array(z.object({ title: text, url: text, description: text })) }).optional() })
    .transform(({ web }) => web?.results.map(({ description, ...rest }) => ({ ...rest, snippet: description })) ?? []),
  hint: 'Check BRAVE_API_KEY and its quota.',
})

const maxAnswerMb = 8

export default definePlugin({
  name: 'search-engines',
  inject: ['secrets', 'environment'],
  config: z
    .strictObject({
      engine: z.enum(['searxng', 'brave']).optional(),
      url: z.url({ protocol: /^https?$/ }).optional(),
      timeoutMs: z.int().min(1).default(20_000),
    })
    .refine(({ engine, url }) => engine !== 'searxng' || url, { path: ['url'], error: 'searxng needs a url' })
    .refine(({ engine, url }) => engine || !url, { path: ['engine'], error: 'a url needs engine searxng or brave' }),
  apply(ctx, { engine: name, url: base, timeoutMs }) {
    if (!name) return
    const engine = name === 'brave' ? brave(ctx.secrets, base) : searxng(base ?? '')
    const fetch = proxyFetch(ctx.environment.variables)
    ctx.provide('webSearch', {
      async search(query, { count, signal }) {
        const { url, headers } = engine.request(query, count)
        const fail = (what: string): never => {
          throw new DshError('search-failed', ctx.secrets.mask(`The ${name} search at ${url.host} ${what}`))
        }
        const response = await fetch(url, {
          headers: { accept: 'application/json', ...headers },
          // A redirect would carry the key to another host.
          redirect: 'manual',
          signal: AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]),
        }).catch((error: Error) => fail(`could not be reached: ${messageOf(error.cause ?? error)}`))
        const body = await readAtMost(response.body, maxAnswerMb * 2 ** 20).catch(() => undefined)
        if (body?.whole === false) fail(`answered with more than ${maxAnswerMb} MB.`)
        const found = engine.results.safeParse(parseJson(new TextDecoder().decode(body?.bytes)))
        if (response.ok && found.success) return found.data.filter(({ url }) => url).slice(0, count)
        return fail(`answered ${response.ok ? 'with no list of results' : response.status}. ${engine.hint}`)
      },
    })
  },
})
