import { mkdtempSync, realpathSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { isInside } from '../base/paths.ts'
import { DshError, definePlugin, type Injected } from '../kernel/index.ts'
import type { FileSystem } from '../seams/fs.ts'
import { localDisk } from './disk.ts'
import { spawnLocal } from './subprocess.ts'

export default definePlugin({
  name: 'overlay-fs',
  inject: ['environment', 'secrets', 'subprocess'],
  apply(ctx) {
    ctx.provide('fs', withPendingWrites(ctx, localDisk(ctx.environment.cwd, ctx.subprocess)))
  },
})

/** A workspace with pending writes laid over it. They go to a local scratch folder, where ripgrep can see them. */
export function withPendingWrites(ctx: Injected<'environment' | 'secrets'>, base: FileSystem): FileSystem {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-dry-run-')))
  ctx.effect(() => () => rm(scratch, { recursive: true, force: true }))
  const variables = ctx.secrets.scrub(ctx.environment.variables)
  return overlay(base, localDisk(scratch, { spawn: (command) => spawnLocal(command, variables) }))
}

function overlay(base: FileSystem, upper: FileSystem): FileSystem {
  const pending = new Set<string>()
  const above = (path: string): string => join(upper.root, path)
  const below = (path: string): string => path.slice(upper.root.length)
  const unsupported = (): never => {
    throw new DshError('dry-run', 'A dry run can only write files.')
  }

  /** The same rules must apply in both layers. */
  async function copyIgnoreFiles(folder: string): Promise<void> {
    if (!isInside(base.root, folder)) return
    const file = join(folder, '.gitignore')
    if (!pending.has(file) && (await base.stat(file))?.kind === 'file')
      await upper.write(above(file), await base.read(file))
    if (folder !== base.root) await copyIgnoreFiles(dirname(folder))
  }

  return {
    root: base.root,
    home: base.home,
    realPath: base.realPath,
    readLink: base.readLink,
    link: unsupported,
    makeFolder: unsupported,
    remove: unsupported,
    stat: async (path) => (pending.has(path) ? undefined : await base.stat(path)) ?? upper.stat(above(path)),
    read: (path) => (pending.has(path) ? upper.read(above(path)) : base.read(path)),
    async write(path, bytes, mode) {
      await copyIgnoreFiles(dirname(path))
      await upper.write(above(path), bytes, mode ?? (await base.stat(path))?.mode)
      pending.add(path)
    },
    async list(folder, signal, options) {
      const added = (await upper.stat(above(folder)))
        ? (await upper.list(above(folder), signal, options)).map(below)
        : []
      return [...new Set([...((await base.stat(folder)) ? await base.list(folder, signal, options) : []), ...added])]
    },
    async search(search, signal) {
      const old = (await base.stat(search.path)) ? await base.search(search, signal) : []
      const shifted = { ...search, path: above(search.path), keep: (path: string) => search.keep(below(path)) }
      const fresh = (await upper.stat(shifted.path)) ? await upper.search(shifted, signal) : []
      return [
        ...old.filter(({ path }) => !pending.has(path)),
        ...fresh.map((match) => ({ ...match, path: below(match.path) })).filter(({ path }) => pending.has(path)),
      ]
    },
  }
}
