import { createRequire } from 'node:module'
import { DshError } from '../kernel/index.ts'
import type { Engine } from '../seams/code-runtime.ts'

const { resolve } = createRequire(import.meta.url)
const nodeMajor = Number.parseInt(process.versions.node, 10)

/** Each release of isolated-vm supports only some versions of Node, and no patched one supports Node 20. */
function findIsolatedVm(): string | undefined {
  if (nodeMajor < 22) return undefined
  try {
    return resolve(nodeMajor >= 24 ? 'isolated-vm' : 'isolated-vm-6')
  } catch {
    return undefined
  }
}

export function defaultEngine(): Engine {
  return findIsolatedVm() ? 'isolated-vm' : 'quickjs'
}

/** The path of the engine's main module. */
export function locateEngine(engine: Engine): string {
  const modulePath = engine === 'quickjs' ? resolve('quickjs-emscripten') : findIsolatedVm()
  if (modulePath) return modulePath
  throw new DshError(
    'engine-missing',
    `isolated-vm is not installed for Node ${nodeMajor}. Install dsh under Node 22 or later, with its optional dependencies, or pass --engine quickjs.`,
  )
}
