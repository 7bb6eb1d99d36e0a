// On macOS the Seatbelt profile is that of @anthropic-ai/sandbox-runtime. Its `SandboxManager` keeps one configuration
// and one proxy for the whole process, while dsh grants rights call by call. So this uses only the function that wraps
// one command, which is why the package's version is pinned.
import { join } from 'node:path'
import { isInside } from '../../base/paths.ts'
import { DshError } from '../../kernel/index.ts'
import type { Command, Confinement } from '../../seams/subprocess.ts'
import { realPath } from '../disk.ts'
import type { Wrapped } from './bubblewrap.ts'

/** Paths go in the `literal` lists, so that a name such as `[id]` is not read as a pattern. */
export interface ProfileSettings {
  needsNetworkRestriction: boolean
  allowLocalBinding: boolean
  allowUnixSockets: string[]
  allowPty: boolean
  allowGitConfig: boolean
  enableWeakerNetworkIsolation: boolean
  readConfig: { denyOnly: string[]; literalDenyOnly: string[]; literalAllowWithinDeny: string[] }
  writeConfig: {
    allowOnly: string[]
    literalAllowOnly: string[]
    denyWithinAllow: string[]
    literalDenyWithinAllow: string[]
  }
}

export interface MacPlace {
  /** Has a folder `tmp`. */
  scratch: string
  /** What must be readable, and is read-only unless the confinement says otherwise. */
  visible: string[]
  hostLoopback: boolean
}

interface Runtime {
  wrapCommandWithSandboxMacOS(settings: ProfileSettings & { command: string; binShell: string }): string
}

const runtimeModule = '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js'
const sharedTmp = '/private/tmp'
const devices = ['/dev/null', '/dev/stdout', '/dev/stderr', '/dev/fd', '/dev/tty', '/dev/dtracehelper']

export function profileSettings(
  confinement: Confinement,
  { scratch, visible, hostLoopback }: MacPlace,
): ProfileSettings {
  const { writable, network } = confinement
  const temporary = join(scratch, 'tmp')
  const hidden = withTargets(confinement.hidden)
  // macOS cannot give a command a /tmp of its own. The shared one stays closed if anything in it must not change.
  const closed = [scratch, ...visible].some((path) => isInside(sharedTmp, path) && !writable.includes(path))
  return {
    needsNetworkRestriction: !network,
    allowLocalBinding: hostLoopback,
    allowUnixSockets: [temporary],
    allowPty: true,
    // `protected` has each .git/config that the user did not open.
    allowGitConfig: true,
    // This opens the service that checks certificates, which itself can reach the network.
    enableWeakerNetworkIsolation: network,
    readConfig: {
      denyOnly: [],
      literalDenyOnly: hidden,
      literalAllowWithinDeny: writable.filter((path) =>
        hidden.some((folder) => folder !== path && isInside(folder, path)),
      ),
    },
    writeConfig: {
      allowOnly: devices,
      literalAllowOnly: [temporary, ...(closed ? [] : [sharedTmp]), ...writable],
      denyWithinAllow: [],
      literalDenyWithinAllow: [...withTargets(confinement.protected), ...hidden],
    },
  }
}

export async function wrapForMac(command: Command, confinement: Confinement, place: MacPlace): Promise<Wrapped> {
  const runtime: Runtime = await import(runtimeModule).catch((cause) => {
    const message =
      'There is no sandbox: @anthropic-ai/sandbox-runtime does not load. Reinstall dsh with its optional dependencies, under Node 22.12 or later.'
    throw new DshError('sandbox-missing', message, { cause })
  })
  // The package sets a TMPDIR of its own, so ours is set inside the sandbox.
  const words = ['/usr/bin/env', `TMPDIR=${join(place.scratch, 'tmp')}`, ...command.argv]
  const script = runtime.wrapCommandWithSandboxMacOS({
    ...profileSettings(confinement, place),
    command: `exec ${words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ')}`,
    binShell: '/bin/sh',
  })
  // The script starts with `env`, which runs outside the sandbox, and so must not be looked for on the PATH.
  return { argv: ['/bin/sh', '-c', `exec ${script.replace(/^env /, '/usr/bin/env ')}`], env: {}, release: () => [] }
}

function withTargets(paths: string[]): string[] {
  const targetOf = (path: string): string => {
    try {
      return realPath(path)
    } catch {
      return path
    }
  }
  return [...new Set(paths.flatMap((path) => [path, targetOf(path)]))]
}
