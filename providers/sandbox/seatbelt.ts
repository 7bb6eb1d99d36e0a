import { join } from 'node:path'
import type { Command, Confinement } from '../../seams/subprocess.ts'
import { realPath } from '../disk.ts'
import type { Wrapped } from './bubblewrap.ts'

const base = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* file-ioctl pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger"))
(allow file-write-data (literal "/dev/null") (literal "/dev/tty") (literal "/dev/ptmx") (regex #"^/dev/(fd/|ttys)"))`

const online = `(allow system-socket)
(allow network* (remote ip) (local ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))`

/** Paths go in as parameters, so that none can be read as a rule. A later rule overrides an earlier one. */
export function seatbelt(command: Command, confinement: Confinement, scratch: string): Wrapped {
  const temporary = join(scratch, 'tmp')
  const parameters: string[] = []
  const rules = (verdict: string, paths: string[]): string[] =>
    paths.map((path) => `(${verdict} (subpath (param "P${parameters.push(path) - 1}")))`)
  const andTargets = (paths: string[]): string[] => [...new Set(paths.flatMap((path) => [path, realPath(path)]))]
  const profile = [
    base,
    ...(confinement.network ? [online] : []),
    ...rules('allow file-write*', [temporary, ...confinement.writable]),
    '(deny file-write-unlink (regex #"/\\.git$"))',
    ...rules('deny file-write*', andTargets(confinement.protected)),
    ...rules('deny file-read* file-write*', andTargets(confinement.hidden)),
  ].join('\n')
  const definitions = parameters.flatMap((path, index) => ['-D', `P${index}=${path}`])
  return {
    argv: ['/usr/bin/sandbox-exec', '-p', profile, ...definitions, ...command.argv],
    env: { TMPDIR: temporary },
    release: () => [],
  }
}
