// bubblewrap exits a moment before the kernel has ended what a command left in the background. If placeholders went in
// that moment, such a process could create the protected path. So they go only when the sandbox's first process has
// ended, which the kernel makes the last to end.
import { randomUUID } from 'node:crypto'
import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { ifHostDies } from '../../base/watchdog.ts'

const patienceMs = 5000

const waitInShell = `pid=$(sed -n 's/.*"child-pid": *\\([0-9]*\\).*/\\1/p' "$0"); tries=0
while [ -n "$pid" ] && [ $((tries += 1)) -lt 500 ] && grep -qs '^State:.[^ZX]' "/proc/$pid/status"; do sleep 0.01; done`

/**
 * Call it after the placeholders are made, so that the watchdog too waits before it removes them. `wrap` takes a command
 * line that runs bwrap with `options`.
 */
export function trackLastProcess(scratch: string): {
  options: string[]
  wrap(argv: string[]): string[]
  ended(): Promise<void>
} {
  const file = join(scratch, `info-${randomUUID()}`)
  const cancel = ifHostDies(['/bin/sh', '-c', waitInShell, file])
  return {
    options: ['--info-fd', '8'],
    wrap: (argv) => ['/bin/sh', '-c', 'exec "$@" 8>"$0"', file, ...argv],
    async ended() {
      const pid = /"child-pid": *(\d+)/.exec(textOf(file))?.[1]
      const deadline = Date.now() + patienceMs
      while (pid && /^State:\s[^ZX]/m.test(textOf(`/proc/${pid}/status`)) && Date.now() < deadline) await setTimeout(1)
      cancel()
      rmSync(file, { force: true })
    },
  }
}

function textOf(path: string): string {
  try {
    return readFileSync(path, 'utf8')
  } catch {
    return ''
  }
}
