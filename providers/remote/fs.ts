import { constants } from 'node:fs'
import { z } from 'zod'
import { partOf } from '../../base/part-file.ts'
import { expandHome } from '../../base/paths.ts'
import { codeOf, DshError, type Injected } from '../../kernel/index.ts'
import type { FileStat, FileSystem } from '../../seams/fs.ts'
import type { Remote } from '../../seams/remote.ts'
import type { Subprocess } from '../../seams/subprocess.ts'
import { withPendingWrites } from '../overlay.ts'
import { ripgrep } from '../ripgrep.ts'

export const remoteFilesConfig = z.strictObject({ ripgrep: z.string().min(1).default('rg') })

export function provideRemoteFiles(
  ctx: Injected<'environment' | 'secrets' | 'subprocess'>,
  remote: Remote,
  rg: string,
): void {
  const disk = remoteDisk(remote, ctx.subprocess, rg)
  ctx.provide('fs', ctx.environment.dryRun ? withPendingWrites(ctx, disk) : disk)
  // In place of a snapshot, so that audit and undo say what they cannot know.
  ctx.on('tools/execute', (call, next) => {
    if (call.tool.access?.(call.args).command !== undefined)
      call.agent.session.append('file/snapshot', { call: call.id, problem: 'there are no snapshots on a remote' })
    return next()
  })
}

const kinds: Record<number, FileStat['kind']> = {
  [constants.S_IFREG]: 'file',
  [constants.S_IFDIR]: 'folder',
  [constants.S_IFLNK]: 'link',
}

/** With fewer than five digits, chmod would keep a folder's setgid bit. */
const octal = (mode: number): string => mode.toString(8).padStart(5, '0')

function remoteDisk(remote: Remote, subprocess: Subprocess, rg: string): FileSystem {
  const { root, home } = remote.places
  const change = async (operation: string, args: string[], input?: Uint8Array): Promise<void> =>
    void (await remote.request(operation, args, { input, effect: `${args[0]} was changed` }))

  async function stat(path: string): Promise<FileStat | undefined> {
    try {
      const [hex = '', size] = (await remote.request('stat', [path])).toString().split(' ')
      const mode = Number.parseInt(hex, 16)
      return { kind: kinds[mode & constants.S_IFMT] ?? 'device', size: Number(size), mode: mode & 0o7777 }
    } catch (error) {
      if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined
      throw error
    }
  }

  function explainSearch(error: Error): never {
    // A search changes nothing, so its outcome is in no doubt.
    if (codeOf(error) === 'outcome-unknown') throw remote.lostError()
    if (codeOf(error) !== 'spawn-failed') throw error
    const fix = 'Searching needs ripgrep on the remote: install it there, or give its path as ripgrep in the fs row.'
    throw new DshError('search-failed', `${error.message} ${fix}`)
  }

  const { list, search } = ripgrep(subprocess, { root, stat }, async () => rg)
  return {
    root,
    home,
    stat,
    list: (...args) => list(...args).catch(explainSearch),
    search: (...args) => search(...args).catch(explainSearch),
    async realPath(path) {
      const expanded = expandHome(path, home)
      const absolute = expanded.startsWith('/') ? expanded : `${root}/${expanded}`
      const real = await remote.request('realpath', [absolute]).catch((error) => {
        throw codeOf(error) === 'ELOOP' ? new DshError('link-loop', `${absolute} is a loop of links.`) : error
      })
      return real.toString().slice(0, -1)
    },
    read: (path) => remote.request('read', [path]),
    readLink: async (path) => (await remote.request('readlink', [path])).toString(),
    write: (path, bytes, mode) => change('write', [path, partOf(path), mode === undefined ? '' : octal(mode)], bytes),
    link: (path, target) => change('link', [path, target]),
    makeFolder: (path, mode) => change('folder', [path, octal(mode)]),
    remove: (path) => change('remove', [path]),
  }
}
