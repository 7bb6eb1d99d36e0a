import { join } from 'node:path'
import { z } from 'zod'
import { writePrivate } from '../../base/atomic-write.ts'
import { didYouMean } from '../../base/nearest.ts'
import { readUserText } from '../../base/user-files.ts'
import { DshError, definePlugin, type Injected } from '../../kernel/index.ts'

type Needs = Injected<'tools' | 'rows' | 'modules' | 'environment' | 'prompt'>

const guide = `# Extending dsh

dsh is a tree of plugins, which you can change while it runs. Write a plugin, then mount it; its tools are in the SDK from your next program on.

\`\`\`ts
import { definePlugin, defineTool, z } from 'dsh-code'
export default definePlugin({
  name: 'shout',
  inject: ['tools'],
  apply(ctx) {
    ctx.tools.register(ctx, defineTool({ name: 'shout', description: 'Upper case.', input: z.object({ text: z.string() }), output: z.string(), readOnly: true, run: ({ text }) => text.toUpperCase() }))
    ctx.on('tools/guard', (call) => (call.name === 'bash' ? 'A reason to deny it.' : undefined))
  },
})
\`\`\`

A preset is YAML: \`extends: code\`, then row ids mapped to { use?, config?, disabled? }. The user starts one with --preset NAME.`

const kind = z.enum(['plugin', 'preset'])
const name = z.string().regex(/^[\w-]{1,64}$/, 'expected letters, digits, _ and -')
const row = z.object({
  id: z.string(),
  use: z.string(),
  state: z.string(),
  inject: z.array(z.string()),
  layers: z.array(z.string()),
})

export default definePlugin({
  name: 'creator',
  inject: ['tools', 'rows', 'modules', 'environment', 'prompt'],
  apply(ctx) {
    ctx.prompt.section(ctx, { name: 'creator', order: 30, read: () => ({ text: guide }) })
    ctx.tools.register(ctx, {
      name: 'plugin_tree',
      description: 'The live rows, the services, and the plugins that listen to each event.',
      input: z.object({}),
      output: z.object({
        rows: z.array(row),
        services: z.array(z.string()),
        listeners: z.record(z.string(), z.array(z.string())),
      }),
      readOnly: true,
      run() {
        const { services, listeners } = ctx.inspect()
        return { rows: ctx.rows.list(), services, listeners }
      },
    })
    registerWrite(ctx)
    registerMounting(ctx)
  },
})

function fileOf({ environment: { home } }: Needs, what: { kind: 'plugin' | 'preset'; name: string }): string {
  return join(home, `${what.kind}s`, `${what.name}.${what.kind === 'plugin' ? 'ts' : 'yaml'}`)
}

async function shown(path: string, text: string): Promise<string> {
  return (await import('../../base/diff.ts')).diffOf({ path, before: null, after: { text } })
}

function registerWrite(ctx: Needs): void {
  ctx.tools.register(ctx, {
    name: 'plugin_write',
    description: 'Saves the source of a plugin (TypeScript) or a preset (YAML). It does not mount it.',
    input: z.object({ kind: kind.default('plugin'), name, source: z.string() }),
    output: z.object({ path: z.string() }),
    access: (args) => ({ ask: `It saves ${args.name}, which can make the host run code.`, once: true }),
    preview: (args) => shown(args.name, args.source),
    run(args) {
      const path = fileOf(ctx, args)
      writePrivate(path, args.source)
      return { path }
    },
  })
}

function registerMounting(ctx: Needs): void {
  ctx.tools.register(ctx, {
    name: 'plugin_mount',
    description:
      'Mounts a saved plugin as the row `name`, or applies a preset, until dsh exits. If it fails, nothing changes.',
    input: z.object({ kind: kind.default('plugin'), name, config: z.record(z.string(), z.unknown()).optional() }),
    output: z.null(),
    access: (args) => ({ ask: `${args.name} would run on the host, outside the sandbox.`, once: true }),
    async preview({ kind = 'plugin', name }) {
      const file = fileOf(ctx, { kind, name })
      return shown(name, kind === 'plugin' ? (await ctx.modules.compare(file)).after : readUserText(file))
    },
    async run(args) {
      const file = fileOf(ctx, args)
      await ctx.rows.layer(
        `${args.kind} ${args.name}`,
        args.kind === 'preset' ? { preset: args.name } : { rows: { [args.name]: { use: file, config: args.config } } },
      )
      const problem = ctx.modules.problems.get(file)
      if (problem) throw new DshError('module-broken', problem)
      return null
    },
  })
  ctx.tools.register(ctx, {
    name: 'plugin_unmount',
    description: 'Takes back a mount, or disables any other row, until dsh exits.',
    input: z.object({ kind: kind.default('plugin'), name }),
    output: z.null(),
    access: (args) => ({ ask: `It removes ${args.name} from the running harness.`, once: true }),
    async run(args) {
      const layer = `${args.kind} ${args.name}`
      const rows = ctx.rows.list()
      const mounted = args.kind === 'preset' || rows.some(({ layers }) => layers.includes(layer))
      const ids = rows.map(({ id }) => id)
      if (!mounted && !ids.includes(args.name))
        throw new DshError('row-unknown', `There is no row ${args.name}.${didYouMean(args.name, ids)}`)
      await (mounted
        ? ctx.rows.layer(layer)
        : ctx.rows.layer(`without ${args.name}`, { rows: { [args.name]: { disabled: true } } }))
      return null
    },
  })
}
