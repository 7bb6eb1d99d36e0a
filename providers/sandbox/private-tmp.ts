// A sandboxed command's /tmp is a folder of the session. This tells the file tools which /tmp a path means.
//
//   /tmp/out.log     the private one if it is there, else the host's if it is there, else the private one
//   /tmp/work/a.ts   the host's if /tmp/work is mounted into the sandbox, as a workspace under /tmp is
//
// Links are followed to the end, and policy judges the place where they lead. So a link out of the private folder
// grants nothing.
import { dirname, join, normalize } from 'node:path'
import { isInside } from '../../base/paths.ts'
import type { PrivateTmp } from '../../seams/subprocess.ts'
import { lstat, realPath } from '../disk.ts'

const maxLinks = 8

export class SessionTmp implements PrivateTmp {
  readonly #makeFolder: () => string
  /** The host's paths that have been mounted in the private folder, where each leaves an empty stub. */
  readonly #mounts = new Set<string>()
  #folder: string | undefined

  constructor(makeFolder: () => string) {
    this.#makeFolder = makeFolder
  }

  get folder(): string {
    this.#folder ??= this.#makeFolder()
    return this.#folder
  }

  noteMounts(paths: string[]): void {
    for (const path of paths) if (isInside('/tmp', path)) this.#mounts.add(path)
  }

  holds(real: string): boolean {
    return this.#folder !== undefined && isInside(this.#folder, real)
  }

  exists(real: string): boolean {
    return lstat(real) !== undefined
  }

  nameOf(real: string): string {
    return this.holds(real) && process.platform === 'linux' ? `/tmp${real.slice(this.folder.length)}` : real
  }

  resolve(path: string, links = 0): string | undefined {
    const plain = normalize(path).replace(/(?<=.)\/$/, '')
    if (links > maxLinks || !this.#isPrivate(plain)) return undefined
    const real = realPath(this.#stored(plain))
    // A command wrote the link, so a target under /tmp also means the private folder.
    return this.resolve(real, links + 1) ?? real
  }

  #stored(path: string): string {
    return join(this.folder, path.slice('/tmp'.length))
  }

  #isPrivate(path: string): boolean {
    if (process.platform !== 'linux' || !isInside('/tmp', path) || this.holds(path)) return false
    const mounts = [...this.#mounts]
    if (mounts.some((mount) => isInside(mount, path))) return false
    // The nearest thing that exists decides, and the private one wins a tie.
    for (let nearest = path; nearest !== '/tmp'; nearest = dirname(nearest)) {
      const isStub = mounts.some((mount) => isInside(nearest, mount))
      if (!isStub && this.#folder !== undefined && lstat(this.#stored(nearest))) return true
      if (lstat(nearest)) return false
    }
    return true
  }
}
