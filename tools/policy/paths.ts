import { readFileSync } from 'node:fs'
import { posix } from 'node:path'
import picomatch from 'picomatch'
import { nativePath } from '../../base/path-bytes.ts'
import { displayPath, expandHome, isInside } from '../../base/paths.ts'
import { statIfReachable } from '../../base/stat.ts'

export const defaultSecrets = [
  '.env',
  '.env.*',
  '.envrc',
  '*.pem',
  '*.key',
  '*.p12',
  '*.pfx',
  '*.ppk',
  'id_{rsa,dsa,ecdsa,ed25519}*',
  '.netrc',
  '.git-credentials',
  '~/.ssh',
  '~/.aws',
  '~/.azure',
  '~/.gnupg',
  '~/.kube',
  '~/.npmrc',
  '~/.pypirc',
  '~/.docker/config.json',
  '~/.config/gh',
  '~/.config/gcloud',
  '!*.{example,sample,template,dist,pub}',
]

/** Tells secret files from others. A pattern is a glob on the end of a path, or a fixed place, or `!` an exception. */
export class SecretFiles {
  /** Files and folders that are secret by their place. */
  readonly places: string[]
  readonly #named: (path: string) => boolean
  readonly #excepted: (path: string) => boolean

  constructor(patterns: string[], root = '/') {
    const all = patterns.map((pattern) => expandHome(pattern))
    const isPlace = (pattern: string): boolean => pattern.startsWith('/') && !picomatch.scan(pattern).isGlob
    this.places = all.filter(isPlace)
    this.#named = matcher(
      root,
      all.filter((pattern) => !pattern.startsWith('!') && !isPlace(pattern)),
    )
    this.#excepted = matcher(
      root,
      all.filter((pattern) => pattern.startsWith('!')).map((pattern) => pattern.slice(1)),
    )
  }

  /** `path` is absolute. */
  has(path: string): boolean {
    if (this.places.some((place) => isInside(place, path))) return true
    return this.#named(path) && !this.#excepted(path) && !isCertificate(path)
  }
}

function matcher(root: string, patterns: string[]): (path: string) => boolean {
  const options = { dot: true, nocase: true }
  // Every name in the workspace is tested, and one expression is several times quicker than one for each pattern.
  const names = patterns.filter((pattern) => !pattern.includes('/'))
  const anyName = new RegExp(
    names.map((pattern) => picomatch.makeRe(pattern, options).source).join('|') || '(?!)',
    'is',
  )
  const byName = (name: string): boolean => anyName.test(name) || names.includes(name)
  const deep = patterns.filter((pattern) => pattern.includes('/')).map((pattern) => pattern.replace(/\/$/, '/**'))
  const absolute = deep.filter((pattern) => pattern.startsWith('/'))
  const ends = deep.filter((pattern) => !pattern.startsWith('/')).map((pattern) => posix.join('**', pattern))
  const byWhole = picomatch(absolute, options)
  const byEnd = picomatch(ends, options)
  // The names of the folders above the workspace say nothing about the files in it.
  return (path) =>
    byName(path.slice(path.lastIndexOf('/') + 1)) ||
    (deep.length > 0 && (byWhole(path) || byEnd(displayPath(root, path))))
}

/** Tools need their bundles of public certificates, which share an extension with private keys. */
function isCertificate(path: string): boolean {
  if (!path.endsWith('.pem')) return false
  const stat = statIfReachable(path)
  if (!stat?.isFile() || stat.size > 2 ** 21) return false
  try {
    const text = readFileSync(nativePath(path), 'latin1')
    return text.includes('BEGIN CERTIFICATE') && !text.includes('PRIVATE KEY')
  } catch {
    return false
  }
}

/** Whether a file of this name makes some program on the host run code. */
export function runsOnHost(path: string): boolean {
  return /(^|\/)(\.dsh|\.git|\.mcp\.json)(\/|$)/i.test(path)
}
