import { createHash } from 'node:crypto'
import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import writeFileAtomic from 'write-file-atomic'

const MAX_IN_MEMORY = 16
const MAX_ON_DISK = 64
/** The folder may hold other things, so only these names are ever deleted. */
const OWN_FILE = /^[0-9a-f]{64}\.sdk(\.[0-9a-f-]{36}|\.\d+)?$/

/** In order of last use. */
const memory = new Map<string, string>()

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex')

/** The text for `source`, from memory or any of `dirs`; otherwise made by `produce` and saved in the first of them. */
export async function cached(source: string, dirs: readonly string[], produce: () => Promise<string>): Promise<string> {
  const file = `${sha256(source)}.sdk`
  const key = `${dirs[0]}/${file}`
  let text = memory.get(key) ?? (await load(file, dirs))
  if (text === undefined) {
    text = await produce()
    // A cache that cannot be written costs only time.
    if (dirs[0]) await save(file, dirs[0], text).catch(() => {})
  }
  memory.delete(key)
  memory.set(key, text)
  for (const stale of [...memory.keys()].slice(0, -MAX_IN_MEMORY)) memory.delete(stale)
  return text
}

/** The first line of a file is the hash of the rest, so one that was damaged is a miss. */
async function load(file: string, dirs: readonly string[]): Promise<string | undefined> {
  for (const dir of dirs) {
    const content = await readFile(join(dir, file), 'utf8').catch(() => '')
    const text = content.slice(content.indexOf('\n') + 1)
    if (content.startsWith(sha256(text))) return text
  }
  return undefined
}

async function save(file: string, dir: string, text: string): Promise<void> {
  await mkdir(dir, { recursive: true, mode: 0o700 })
  // A file that a power cut or a full disk leaves incomplete fails its hash, so there is no need to sync it.
  writeFileAtomic.sync(join(dir, file), `${sha256(text)}\n${text}`, { fsync: false })
  await removeOldest(dir)
}

async function removeOldest(dir: string): Promise<void> {
  const paths = (await readdir(dir)).filter((name) => OWN_FILE.test(name)).map((name) => join(dir, name))
  if (paths.length <= MAX_ON_DISK) return
  const files = await Promise.all(paths.map(async (path) => ({ path, writtenMs: (await stat(path)).mtimeMs })))
  const oldest = files.sort((a, b) => b.writtenMs - a.writtenMs).slice(MAX_ON_DISK)
  await Promise.all(oldest.map(({ path }) => rm(path, { force: true })))
}
