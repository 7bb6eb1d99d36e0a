import { createRequire } from 'node:module'
import { join } from 'node:path'

/** A path in this package's build, whether the caller runs from there or from the source. */
export function distFile(name: string): string {
  return join(createRequire(import.meta.url).resolve('#dist/index.js'), '..', name)
}
