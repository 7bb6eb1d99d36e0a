// Reads processes and their memory from /proc.
import { readdirSync, readFileSync } from 'node:fs'

function proc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1')
  } catch {
    // The process has ended.
    return ''
  }
}

export function descendants(top) {
  const pids = readdirSync('/proc').map(Number).filter(Boolean)
  const parents = new Map(pids.map((pid) => [pid, Number(/^PPid:\s*(\d+)/m.exec(proc(pid, 'status'))?.[1])]))
  const below = (parent) => pids.filter((pid) => parents.get(pid) === parent).flatMap((pid) => [pid, ...below(pid)])
  return below(top)
}

/** The sum of one field: `Rss`, `Pss`, which divides a shared page among its users, or `VmHWM`, the peak. */
export function megabytes(pids, field) {
  const pattern = new RegExp(`^${field}:\\s*(\\d+)`, 'm')
  const kb = (pid) => Number(pattern.exec(proc(pid, field === 'VmHWM' ? 'status' : 'smaps_rollup'))?.[1] ?? 0)
  return Math.round(pids.reduce((sum, pid) => sum + kb(pid), 0) / 1024)
}
