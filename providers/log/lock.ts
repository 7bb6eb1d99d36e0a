import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { DshError } from '../../kernel/index.ts'
import { isAlive } from '../pid.ts'

/** The processes that claim a session. A claim is a file named `SESSION.PID.BIRTH.RANDOM`. */
export function claims(folder: string): { name: string; id: string; pid: number }[] {
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
    const [id = '', pid, birth] = name.split('.')
    if (isAlive(Number(pid)) && [birth, 'unknown'].includes(birthOf(Number(pid)))) return { name, id, pid: Number(pid) }
    rmSync(join(folder, name), { force: true })
    return []
  })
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

/** Each process writes its claim and only then looks for others, so two never both win. Returns what releases it. */
export function lock(folder: string, id: string): () => void {
  const own = `${id}.${process.pid}.${birthOf(process.pid)}.${randomUUID()}`
  const release = (): void => rmSync(join(folder, own), { force: true })
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  writeFileSync(join(folder, own), '', { mode: 0o600 })
  const rival = claims(folder).find((claim) => claim.id === id && claim.name !== own)
  if (!rival) return release
  release()
  throw new DshError(
    'session-locked',
    `Session ${id} is in use by another dsh (process ${rival.pid}), and a session has one writer. Stop that one, or fork the session.`,
  )
}
