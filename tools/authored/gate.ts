import { z } from 'zod'
import { rootOf } from '../../base/calls.ts'
import { absolutePath, displayPath } from '../../base/paths.ts'
import { type Disposer, DshError, definePlugin, type Injected } from '../../kernel/index.ts'
import type { Call } from '../../seams/tools.ts'

type Needs = Injected<'tools' | 'modules' | 'environment'>

/** Tells the module loader when an agent is changing the workspace, and lets the agent ask to load what it changed. */
export default definePlugin({
  name: 'reload-gate',
  inject: ['tools', 'modules', 'environment'],
  apply(ctx) {
    const { modules } = ctx
    /** By the outermost call, so that a loop of writes is judged once. */
    const open = new Map<Call, () => Promise<void>>()
    let withdraw: Disposer | undefined

    async function offer(): Promise<void> {
      if (modules.held.length > 0) withdraw ??= offerApproval(ctx)
      else {
        await withdraw?.()
        withdraw = undefined
      }
    }

    ctx.on('tools/execute', async (call, next) => {
      const { tool, agent } = call
      const acts = !tool.readOnly && (!tool.composite || tool.access?.(call.args).ask !== undefined)
      const root = rootOf(call)
      if (agent.mode !== 'full-access' && acts && !open.has(root)) open.set(root, modules.expose())
      if (root !== call) return next()
      return next().finally(async () => {
        await open.get(call)?.()
        open.delete(call)
      })
    })

    // A job outlasts its call. A command that is awaited lies inside its call's period already.
    ctx.on('shell/spawn', async ({ call }, next) => {
      const child = await next()
      if (call.agent.mode === 'full-access' || !call.tool.access?.(call.args).background) return child
      const close = modules.expose()
      return { ...child, exited: child.exited.finally(close) }
    })

    ctx.on('tools/refreshed', offer)
  },
})

function offerApproval(ctx: Needs): Disposer {
  const { modules, environment } = ctx
  const show = (): string => modules.held.map((file) => displayPath(environment.cwd, file)).join(', ')
  /** What the user was shown is what gets loaded. */
  const shown = new WeakMap<Call, string>()
  return ctx.tools.register(ctx, {
    name: 'load_changes',
    description:
      'Asks the user to load a tool or plugin file whose imports you changed. The next program has the new version.',
    input: z.object({ file_path: z.string() }),
    output: z.null(),
    access: ({ file_path }) => ({
      ask: `The changed code of ${file_path} would run on the host, outside the sandbox.`,
      once: true,
    }),
    async preview({ file_path }, call) {
      const { before, after, version } = await modules.compare(absolutePath(environment.cwd, file_path))
      shown.set(call, version)
      const { diffOf } = await import('../../base/diff.ts')
      return diffOf({ path: file_path, before: before === undefined ? null : { text: before }, after: { text: after } })
    },
    async run({ file_path }, { call }) {
      const file = absolutePath(environment.cwd, file_path)
      if (!modules.held.includes(file))
        throw new DshError('not-held', `${file_path} has no change that waits. These have: ${show()}`)
      modules.approve(file, shown.get(call) ?? (await modules.compare(file)).version)
      return null
    },
  })
}
