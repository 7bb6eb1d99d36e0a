// A process that writes a session keeps a claim: a file named `SESSION.PID.BIRTH.held-RANDOM`, on which it holds a lock
// of the kernel's. The kernel frees that lock when the process dies, and shows it to every process that can open the
// file, whatever its PID namespace. Node opens files close-on-exec, so no child inherits it.
//
// A claim without `held-` has no such lock, and counts while its process lives. Older releases write those, and so does
// a system that has no file locks.
import { randomUUID } from 'node:crypto'
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { codeOf, DshError, messageOf } from '../../kernel/index.ts'
import { isAlive } from '../pid.ts'

interface Claim {
  name: string
  id: string
  pid: number
}

interface FileLocks {
  tryLock(descriptor: number, options: { shared: boolean }): boolean
}

let fileLocks: FileLocks | undefined

/** Keep the library at 1.4: loading version 1.6 crashes Node 20. */
function tryLock(descriptor: number, shared: boolean): boolean {
  fileLocks ??= createRequire(import.meta.url)('fs-native-extensions') as FileLocks
  return fileLocks.tryLock(descriptor, { shared })
}

/** The claims of running processes. Any others are removed. */
export function claims(folder: string): Claim[] {
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
    const [, id, pid, birth, random] = /^(.+)\.(\d+)\.(\w+)\.([\w-]+)$/.exec(name) ?? []
    if (id === undefined) return []
    const file = join(folder, name)
    const held = random?.startsWith('held-') ? removeUnlessHeld(file) : undefined
    if (held ?? (isAlive(Number(pid)) && [birth, 'unknown'].includes(birthOf(Number(pid)))))
      return { name, id, pid: Number(pid) }
    rmSync(file, { force: true })
    return []
  })
}

/** Whether a process holds the lock of a claim, or nothing if this system cannot tell. */
function removeUnlessHeld(file: string): boolean | undefined {
  let descriptor: number
  try {
    descriptor = openSync(file, 'r')
  } catch (error) {
    return codeOf(error) !== 'ENOENT'
  }
  try {
    if (!tryLock(descriptor, true)) return true
    // It is removed under the lock, so that an owner who was about to lock it finds out.
    rmSync(file, { force: true })
    return false
  } catch {
    return undefined
  } finally {
    closeSync(descriptor)
  }
}

/** Tells a running process from a zombie, and from a later process with the same id, on systems that report this. */
function birthOf(pid: number): string {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1')
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
    return fields[0] === 'Z' ? 'dead' : (fields[19] ?? 'unknown')
  } catch {
    return 'unknown'
  }
}

/** Claims `id`, whether or not others do. */
export function writeClaim(
  folder: string,
  id: string,
  warn: (message: string) => void,
): { name: string; release(): void } {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  for (let held = true; ; ) {
    const name = `${id}.${process.pid}.${birthOf(process.pid)}.${held ? 'held-' : ''}${randomUUID()}`
    const file = join(folder, name)
    const descriptor = openSync(file, 'wx', 0o600)
    const release = (): void => {
      rmSync(file, { force: true })
      closeSync(descriptor)
    }
    try {
      // Until it is locked, another process may take the claim for a stale one and remove it.
      if (!held || (tryLock(descriptor, false) && existsSync(file))) return { name, release }
    } catch (error) {
      held = false
      const reason = messageOf(error).split('\n')[0]
      warn(`Files cannot be locked here (${reason}), so a dsh in another container could write session ${id} too.`)
    }
    release()
  }
}

/** Each process writes its claim and only then looks for others, so two never both win. Returns what releases it. */
export function lock(folder: string, id: string, warn: (message: string) => void): () => void {
  const { name, release } = writeClaim(folder, id, warn)
  const rival = claims(folder).find((claim) => claim.id === id && claim.name !== name)
  if (!rival) return release
  release()
  throw new DshError(
    'session-locked',
    `Session ${id} is in use by another dsh (process ${rival.pid}), and a session has one writer. Stop that one, or fork the session.`,
  )
}
