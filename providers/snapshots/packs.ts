import { existsSync, linkSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { lstat } from '../disk.ts'
import type { Git } from './git.ts'

// A pack's index, in version 2: a signature, then 256 running counts by first byte, then the sorted object ids.
const signature = 'ff744f6300000002'
const countsStart = 8
const idsStart = countsStart + 256 * 4
const idBytes = 20

/** Git packs that the store shares with repositories in the workspace. A hard link outlasts `git gc` and `rm -r .git`. */
export class Packs {
  readonly #folder: string
  readonly #git: Git
  readonly #indexes = new Map<string, Buffer>()
  #gitWorks: boolean | undefined

  constructor(folder: string, git: Git) {
    this.#folder = folder
    this.#git = git
  }

  /** Links the packs of a repository. Without git to read them, or from another disk, it takes none. */
  async borrow(source: string): Promise<void> {
    for (const name of packNames(source).filter((name) => !this.#indexes.has(name))) {
      this.#gitWorks ??= await this.#git(['--version']).then(Boolean, () => false)
      if (!this.#gitWorks) return
      try {
        for (const file of [`${name}.pack`, `${name}.idx`]) this.#link(source, file)
        const index = readFileSync(join(this.#folder, `${name}.idx`))
        if (isIndex(index)) this.#indexes.set(name, index)
      } catch {
        // The files that this pack holds are copied instead.
        if (!existsSync(join(this.#folder, `${name}.idx`))) rmSync(join(this.#folder, `${name}.pack`), { force: true })
      }
    }
  }

  has(object: string): boolean {
    if (this.#indexes.size === 0) return false
    const id = Buffer.from(object, 'hex')
    return [...this.#indexes.values()].some((index) => indexHas(index, id))
  }

  /** The size of the packs that their repositories have dropped, and that only the store keeps on the disk. */
  orphanedBytes(): number {
    const stats = packNames(this.#folder).map((name) => lstat(join(this.#folder, `${name}.pack`)))
    return stats.reduce((sum, stat) => sum + (stat?.nlink === 1 ? stat.size : 0), 0)
  }

  #link(source: string, file: string): void {
    if (!lstat(join(source, file))?.isFile()) throw new Error(`${file} is not a regular file.`)
    if (!existsSync(join(this.#folder, file))) linkSync(join(source, file), join(this.#folder, file))
  }
}

/** Only those with SHA-1 ids, which is what the store uses. */
function packNames(folder: string): string[] {
  try {
    return readdirSync(folder).flatMap((name) => /^(pack-[0-9a-f]{40})\.idx$/.exec(name)?.[1] ?? [])
  } catch {
    return []
  }
}

function isIndex(index: Buffer): boolean {
  if (index.toString('hex', 0, countsStart) !== signature) return false
  return index.length >= idsStart + index.readUInt32BE(idsStart - 4) * idBytes
}

function indexHas(index: Buffer, id: Buffer): boolean {
  let low = 0
  let high = index.readUInt32BE(idsStart - 4)
  while (low < high) {
    const middle = (low + high) >>> 1
    const start = idsStart + middle * idBytes
    const order = id.readUInt32BE(0) - index.readUInt32BE(start) || id.compare(index, start, start + idBytes)
    if (order === 0) return true
    if (order < 0) high = middle
    else low = middle + 1
  }
  return false
}
