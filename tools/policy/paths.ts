import { readFileSync, statSync } from 'node:fs'
import { basename } from 'node:path'
import picomatch from 'picomatch'
import { isInside } from '../../seams/fs.ts'
import { expandHome } from './rules.ts'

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

  constructor(patterns: string[]) {
    const all = patterns.map(expandHome)
    const isPlace = (pattern: string): boolean => pattern.startsWith('/') && !picomatch.scan(pattern).isGlob
    this.places = all.filter(isPlace)
    this.#named = matcher(all.filter((pattern) => !pattern.startsWith('!') && !isPlace(pattern)))
    this.#excepted = matcher(all.filter((pattern) => pattern.startsWith('!')).map((pattern) => pattern.slice(1)))
  }

  /** `path` is absolute. */
  has(path: string): boolean {
    if (this.places.some((place) => isInside(place, path))) return true
    return this.#named(path) && !this.#excepted(path) && !isCertificate(path)
  }
}

function matcher(patterns: string[]): (path: string) => boolean {
  const options = { dot: true, nocase: true }
  const byName = picomatch(
    patterns.filter((pattern) => !pattern.includes('/')),
    options,
  )
  const deep = patterns.filter((pattern) => pattern.includes('/')).map((pattern) => pattern.replace(/\/$/, '/**'))
  const byPath = picomatch(
    deep.map((pattern) => (pattern.startsWith('/') ? pattern : `**/${pattern}`)),
    options,
  )
  return (path) => byName(basename(path)) || (deep.length > 0 && byPath(path))
}

/** Tools need their bundles of public certificates, which share an extension with private keys. */
function isCertificate(path: string): boolean {
  if (!path.endsWith('.pem')) return false
  const stat = statSync(path, { throwIfNoEntry: false })
  if (!stat?.isFile() || stat.size > 2 ** 21) return false
  const text = readFileSync(path, 'latin1')
  return text.includes('BEGIN CERTIFICATE') && !text.includes('PRIVATE KEY')
}

/** Whether a file of this name makes some program on the host run code. */
export function runsOnHost(path: string): boolean {
  return /(^|\/)(\.dsh|\.git|\.mcp\.json)(\/|$)/i.test(path)
}
