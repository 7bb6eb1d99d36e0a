// Node gives a child sockets for its output, and Linux cannot open a socket by name, so `echo a >/dev/stderr` fails.
// A pipe can be opened by name, and truncating one loses nothing. Node has no call that makes a pipe, so `mkfifo`
// makes named ones, several at a time. Both ends of each are opened, and then the names are removed.
import { execFile } from 'node:child_process'
import { constants, mkdtempSync, openSync, rmSync } from 'node:fs'
import { Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'

export interface Pipe {
  reader: Socket
  /** For the child. The caller closes it once the child has its copy. */
  writeFd: number
}

const batchSize = 16
const spare: { readFd: number; writeFd: number }[] = []
let refilling: Promise<boolean> | undefined

/** A pipe for stdout and one for stderr. None where they cannot be made, or are not needed. */
export async function takeOutputPipes(): Promise<Pipe[]> {
  if (process.platform !== 'linux') return []
  while (spare.length < 2) {
    refilling ??= refill().finally(() => {
      refilling = undefined
    })
    if (!(await refilling)) return []
  }
  return spare.splice(0, 2).map(({ readFd, writeFd }) => ({
    reader: new Socket({ fd: readFd, readable: true, writable: false }),
    writeFd,
  }))
}

async function refill(): Promise<boolean> {
  let folder: string | undefined
  try {
    folder = mkdtempSync(join(tmpdir(), 'dsh-pipes-'))
    const names = Array.from({ length: batchSize }, (_, index) => `${folder}/${index}`)
    // This runs outside the sandbox, so it must not be looked for in a folder that the agent can write.
    const env = { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' }
    await promisify(execFile)('mkfifo', ['-m', '600', ...names], { env, cwd: '/' })
    for (const name of names) {
      const readFd = openSync(name, constants.O_RDONLY | constants.O_NONBLOCK)
      spare.push({ readFd, writeFd: openSync(name, constants.O_WRONLY) })
    }
    return true
  } catch {
    return false
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true })
  }
}
