import { isUtf8 } from 'node:buffer'
import { existsSync } from 'node:fs'
import { readFile, stat } from 'node:fs/promises'
import { posix } from 'node:path'
import { type Context, DshError } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type { FileSystem } from '../seams/fs.ts'
import { displayPath, isHidden, isInside } from './paths.ts'

// Instructions and skills reach a model without an approval, so these readers decide what may be read that way.

const maxBytes = 2 ** 20

/** From the repository root down to the workspace. Outside a repository, the workspace alone. */
export async function projectFolders(fs: FileSystem): Promise<[string, ...string[]]> {
  const below: string[] = []
  for (let folder = fs.root; ; folder = posix.dirname(folder)) {
    const git = await fs.stat(posix.join(folder, '.git'))
    // Sandboxes leave empty folders of that name, which must not widen what counts as the repository.
    if (git?.kind === 'file' || (await fs.stat(posix.join(folder, '.git/HEAD')))) return [folder, ...below]
    if (folder === '/') return [fs.root]
    below.unshift(folder)
  }
}

/** Whether policy keeps a file from `read`. Full access makes no exception, because nobody asked for this file. */
export function isWithheld(agent: Agent, path: string): boolean {
  return /\/\.git\//i.test(path) || isHidden(agent.ctx, { tool: 'read', mode: 'read-only' }, path)
}

/** A file of the repository at `top`, or nothing if there is none. Throws if it is secret or leads out of `top`. */
export async function readProjectFile(
  fs: FileSystem,
  agent: Agent,
  top: string,
  path: string,
): Promise<string | undefined> {
  if (!(await fs.stat(path))) return undefined
  const real = await fs.realPath(path)
  if (!isInside(top, real)) throw unfit('it is a link that leads out of the repository. Copy the file in')
  if (isWithheld(agent, real) || isWithheld(agent, path))
    throw unfit(`${displayPath(fs.root, real)} is a secret file, or a deny rule covers it`)
  const found = await fs.stat(real)
  if (!found) throw unfit('it is a link to a file that does not exist')
  assertFit(found.kind === 'file', found.size)
  return decode(await fs.read(real))
}

/** A file of the user's own, on this machine, or nothing if there is none. It may be a link to anywhere. */
export async function readHomeFile(path: string): Promise<string | undefined> {
  if (!existsSync(path)) return undefined
  const found = await stat(path)
  assertFit(found.isFile(), found.size)
  return decode(await readFile(path))
}

/** The files are read again at each step, and a fault in one is worth saying once. */
export function warningOnce(ctx: Context): (message: string) => void {
  const said = new Set<string>()
  return (message) => {
    if (!said.has(message)) ctx.emit('warning', message)
    said.add(message)
  }
}

const unfit = (reason: string): DshError => new DshError('file-unfit', `${reason}.`)

function assertFit(isFile: boolean, size: number): void {
  if (!isFile) throw unfit('it is not a regular file')
  if (size > maxBytes) throw unfit(`it has ${size} bytes, and the limit is 1 MB`)
}

function decode(bytes: Buffer): string {
  if (!isUtf8(bytes) || bytes.includes(0)) throw unfit('it is not UTF-8 text. Save it as UTF-8')
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n')
}
