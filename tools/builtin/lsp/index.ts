import { z } from 'zod'
import { definePlugin, type Injected } from '../../../kernel/index.ts'
import { oneBased, place, positionIn, target, visiblePlaces } from './places.ts'
import * as protocol from './protocol.ts'
import { config, Servers } from './servers.ts'

type Needs = Injected<'tools' | 'fs'>

const severities = ['error', 'warning', 'information', 'hint'] as const
const common = {
  namespace: 'lsp',
  readOnly: true,
  access: ({ file_path }: { file_path: string }) => ({ read: file_path, background: true }),
}
const pointing = 'Give its line, and its column (both from 1) or its name as symbol.'

export default definePlugin({
  name: 'lsp',
  inject: ['tools', 'fs', 'subprocess'],
  config,
  apply(ctx, settings) {
    const extensions = Object.values(settings.servers).flatMap((server) => server.extensions)
    if (extensions.length === 0) return
    const servers = new Servers(ctx, settings)
    ctx.effect(() => () => servers.stop())
    ctx.on('agent/closing', (agent) => servers.stop(agent))
    registerFinder(ctx, servers, 'definition', `Where a symbol is defined. ${pointing}`)
    registerFinder(ctx, servers, 'references', `Where a symbol is declared and used. ${pointing}`)
    registerHover(ctx, servers)
    registerDiagnostics(ctx, servers, extensions)
  },
})

function registerFinder(ctx: Needs, servers: Servers, name: string, description: string): void {
  ctx.tools.register(ctx, {
    ...common,
    name,
    description,
    input: target,
    output: z.object({ locations: z.array(place) }),
    render: ({ locations }) =>
      locations.map(({ path, line, column, text }) => `${path}:${line}:${column}: ${text}`).join('\n') || 'None found.',
    async run(args, { call }) {
      const extra = name === 'references' ? { context: { includeDeclaration: true } } : {}
      const found = await servers.about(call, args.file_path, async (server, text) =>
        protocol.locations.parse(await server.ask(name, { position: positionIn(text, args), ...extra })),
      )
      return { locations: await visiblePlaces(ctx.fs, call, found) }
    },
  })
}

function registerHover(ctx: Needs, servers: Servers): void {
  ctx.tools.register(ctx, {
    ...common,
    name: 'hover',
    description: `A symbol's type and documentation. ${pointing}`,
    input: target,
    output: z.object({ text: z.string() }),
    render: ({ text }) => text || 'Nothing is known about that position.',
    run: (args, { call }) =>
      servers.about(call, args.file_path, async (server, text) => {
        const at = { position: positionIn(text, args) }
        // A hover quotes the declaration, which may lie in a secret file.
        const origins = server.supports('definition')
          ? protocol.locations.parse(await server.ask('definition', at))
          : []
        if ((await visiblePlaces(ctx.fs, call, origins)).length < origins.length) return { text: '' }
        return { text: protocol.hover.parse(await server.ask('hover', at)) }
      }),
  })
}

function registerDiagnostics(ctx: Needs, servers: Servers, extensions: string[]): void {
  const diagnostic = z.object({
    line: z.number(),
    column: z.number(),
    severity: z.enum(severities),
    message: z.string(),
    code: z.string().optional(),
  })
  ctx.tools.register(ctx, {
    ...common,
    name: 'diagnostics',
    description: `A file's errors and warnings. The lsp tools know ${extensions.join(', ')}.`,
    input: target.pick({ file_path: true }),
    output: z.object({ diagnostics: z.array(diagnostic) }),
    render: ({ diagnostics }) =>
      diagnostics.map((it) => `${it.line}:${it.column} ${it.severity}: ${it.message}`).join('\n') || 'No problems.',
    async run({ file_path }, { call }) {
      const found = await servers.about(call, file_path, (server) => server.diagnostics())
      const diagnostics = found.map(({ range, severity, message, code }) => ({
        ...oneBased(range.start),
        severity: severities[(severity ?? 1) - 1] ?? 'error',
        message,
        code: code?.toString(),
      }))
      return { diagnostics: diagnostics.sort((a, b) => a.line - b.line || a.column - b.column) }
    },
  })
}
