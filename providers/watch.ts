import { mkdirSync } from 'node:fs'
import { dirname } from 'node:path'
import type { FSWatcher } from 'chokidar'
import pLimit from 'p-limit'
import { isInside } from '../base/paths.ts'
import { definePlugin, messageOf } from '../kernel/index.ts'

/** Long enough for an editor to finish a save that takes two steps. */
const settleMs = 15

/** Makes saved files take effect at once. Without it, they do at the next step or program. */
export default definePlugin({
  name: 'watch',
  inject: ['environment', 'tools'],
  async apply(ctx) {
    const { watch } = await import('chokidar')
    const { home, projects } = ctx.environment
    const existing = [home, ...projects.map(({ folder }) => folder).reverse()]
    const report = (error: unknown): void => ctx.emit('warning', `Watching files failed: ${messageOf(error)}`)
    let watched = ''
    let open = true
    let watcher: FSWatcher | undefined
    let timer: NodeJS.Timeout | undefined
    const queue = pLimit(1)

    function changed(): void {
      clearTimeout(timer)
      timer = setTimeout(() => {
        queue(announce).catch(report)
      }, settleMs)
    }

    async function announce(): Promise<void> {
      if (!open) return
      await ctx.parallel('files/changed')
      await follow()
    }

    async function follow(): Promise<void> {
      const paths: string[] = []
      ctx.emit('files/watched', paths)
      const wanted = [...new Set(paths)].sort()
      if (wanted.join('\0') === watched) return
      watched = wanted.join('\0')
      // From a folder that exists, down only the ways that lead to what is wanted.
      const roots = new Set(wanted.map((path) => existing.find((root) => isInside(root, path)) ?? dirname(path)))
      const ignored = (path: string): boolean =>
        !wanted.some((other) => isInside(path, other) || dirname(path) === other)
      await watcher?.close()
      watcher = watch([...roots], { ignored, ignoreInitial: true, atomic: false })
        .on('all', changed)
        .on('raw', changed)
        .on('ready', changed)
        .on('error', report)
    }

    mkdirSync(home, { recursive: true, mode: 0o700 })
    ctx.on('tools/changed', changed)
    ctx.effect(() => async () => {
      open = false
      clearTimeout(timer)
      // Wait for an announcement that is under way, since it may start another watcher.
      await queue(() => {})
      await watcher?.close()
    })
    ctx.tools.warm()
    changed()
  },
})
