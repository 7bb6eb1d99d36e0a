// What the client and the worker both need in order to reach Temporal.

import { randomUUID } from 'node:crypto'
import { mkdirSync, readlinkSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { explainMissingPackage } from '../../../base/install.ts'
import { codeOf, DshError, messageOf } from '../../../kernel/index.ts'
import type { Harness } from '../../../seams/harness.ts'

export const defaultQueue = 'dsh'

/** For `import(...).catch(...)`. */
export function explainMissing(packages: string[]): (error: unknown) => never {
  const fix = `Install beside dsh, with -g if dsh is global: npm install ${packages.join(' ')}`
  return explainMissingPackage(`--temporal needs Temporal's SDK, which is not installed. ${fix}`)
}

/** The variables are those that Temporal's own command reads. */
export function serverOf(
  address: string,
  harness: Harness,
): { namespace: string; options: { address: string; apiKey?: string; tls: boolean } } {
  if (!/^[\w.[\]:-]+$/.test(address))
    throw new DshError('usage', `--temporal takes HOST:PORT, as in 127.0.0.1:7233. It got ${JSON.stringify(address)}.`)
  const { TEMPORAL_NAMESPACE, TEMPORAL_TLS } = harness.environment.variables
  const apiKey = harness.service('secrets').get('TEMPORAL_API_KEY')
  const tls = TEMPORAL_TLS ? !['false', '0'].includes(TEMPORAL_TLS) : apiKey !== undefined
  return { namespace: TEMPORAL_NAMESPACE || 'default', options: { address, apiKey, tls } }
}

export function explainUnreachable(address: string): (error: unknown) => never {
  return (error) => {
    throw new DshError('temporal-unreachable', `Cannot reach Temporal at ${address}: ${messageOf(error)}`)
  }
}

/** The same for all processes that share this home. It is kept as a link, because making one is atomic. */
export function homeIdOf(home: string): string {
  const link = join(home, 'batches', 'home-id')
  mkdirSync(join(home, 'batches'), { recursive: true, mode: 0o700 })
  try {
    symlinkSync(randomUUID(), link)
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error
  }
  return readlinkSync(link)
}

/** For `catch`: swallows the errors of one class. They go by name, because the SDK is loaded late. */
export function ignore(name: string): (error: Error) => undefined {
  return (error) => {
    if (error.name !== name) throw error
  }
}
