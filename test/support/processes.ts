import { spawnSync } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'

/** Every process of the machine. One that has ended and was never reaped is listed too, as a zombie. */
export function processes() {
  const listing = spawnSync('ps', ['-axww', '-o', 'pid=,ppid=,stat=,args='], { encoding: 'utf8' })
  const rows = listing.stdout.trim().split('\n')
  const all = rows.map((row) => {
    const [pid, parent, state = '', ...command] = row.trim().split(/\s+/)
    return { pid: Number(pid), parent: Number(parent), zombie: state.startsWith('Z'), command: command.join(' ') }
  })
  return all.filter(({ pid }) => pid !== listing.pid)
}

/** The live children of a process whose command line matches. */
export const childrenOf = (host: number | undefined, pattern: RegExp) =>
  processes().flatMap(({ pid, parent, zombie, command }) =>
    parent === host && !zombie && pattern.test(command) ? [pid] : [],
  )

/** A process has one of each of these for as long as it lives. */
const PERMANENT = /esbuild --service|dsh-watchdog$/

/** Test files take turns in one process, so what a file leaves running would fail a later file, and only sometimes. */
export async function assertNoChildIsLeft() {
  const left = () =>
    processes().filter(({ parent, zombie, command }) => parent === process.pid && !zombie && !PERMANENT.test(command))
  const deadline = Date.now() + 8000
  let children = left()
  while (children.length > 0 && Date.now() < deadline) {
    await sleep(50)
    children = left()
  }
  if (children.length === 0) return
  for (const { pid } of children) process.kill(pid, 'SIGKILL')
  throw new Error(`This file left processes running:\n${children.map(({ command }) => command).join('\n')}`)
}
