import { z } from 'zod'
import { proxyFor } from '../../../base/proxy.ts'
import { DshError, definePlugin } from '../../../kernel/index.ts'
import { literalAddress, refusal } from './address.ts'
import { download } from './download.ts'
import { Hosts, urlOf } from './hosts.ts'
import { textOf } from './markdown.ts'

const maxRedirects = 10

const hostList = z
  .array(
    z
      .string()
      .toLowerCase()
      .regex(/^[^/\s]+(\/\d+)?$/, 'expected a host such as example.com, not a URL'),
  )
  .default([])

function fetchable(text: string, base?: URL): URL | undefined {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined
  return url && /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined
}

const expected = 'expected an http or https URL without a user name or password'

export default definePlugin({
  name: 'web-fetch',
  inject: ['tools', 'environment'],
  config: z.strictObject({
    /** Hosts that need no approval. */
    hosts: hostList,
    /** Hosts, addresses and CIDR blocks that may be reached although they are not public. */
    allowPrivate: hostList,
    /** Whether requests go through the proxy that HTTP_PROXY and HTTPS_PROXY name. */
    proxy: z.boolean().default(false),
    maxBytes: z.int().min(1).default(5_000_000),
    /** For each request, and for the conversion. */
    timeoutMs: z.int().min(1).default(30_000),
  }),
  apply(ctx, { hosts: allowed, proxy: usesProxy, ...limits }) {
    const hosts = new Hosts(ctx, allowed)

    // Spares the user a question whose answer could not help. A name is looked up only once it is approved.
    ctx.on('tools/guard', ({ name, args }) => {
      const url = name === 'web_fetch' ? urlOf(args) : undefined
      const address = url && literalAddress(url)
      return url && address ? refusal(url, address, limits.allowPrivate) : undefined
    })

    ctx.tools.register(ctx, {
      name: 'web_fetch',
      description: 'GET a URL. HTML comes as Markdown.',
      input: z.object({ url: z.string().refine(fetchable, expected) }),
      output: z.object({ url: z.string(), status: z.number(), content: z.string() }),
      readOnly: true,
      access: (args) => hosts.access(args),
      render: ({ url, status, content }) => `${status} ${url}\n\n${content}`,
      async run(args, { call, signal }) {
        let url = new URL(args.url)
        hosts.admitted(call, url)
        for (let redirects = 0; redirects <= maxRedirects; redirects++) {
          const proxy = usesProxy ? proxyFor(ctx.environment.variables, url) : undefined
          const page = await download(url, limits, signal, ctx.get('resolver'), proxy)
          if (!('location' in page))
            return { url: url.href, status: page.status, content: await textOf(page, url, limits.timeoutMs) }
          const next = fetchable(page.location, url)
          if (!next) throw new DshError('fetch-failed', `${url} redirects to ${page.location}: ${expected}.`)
          await hosts.follow(call, url, next)
          url = next
        }
        throw new DshError('fetch-failed', `${args.url} redirects more than ${maxRedirects} times.`)
      },
    })
  },
})
