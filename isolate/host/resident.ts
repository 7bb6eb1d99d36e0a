import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'

/** The resident memory of a process, or 0 if it has gone. */
export async function residentBytes(pid: number): Promise<number> {
  const kb = process.platform === 'linux' ? fromProc(pid) : await fromPs(pid)
  return (Number(kb) || 0) * 1024
}

function fromProc(pid: number): string | undefined {
  try {
    return /^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1]
  } catch {
    return undefined
  }
}

function fromPs(pid: number): Promise<string> {
  return new Promise((resolve) => execFile('/bin/ps', ['-o', 'rss=', '-p', `${pid}`], (_, stdout) => resolve(stdout)))
}
