import { createRequire } from 'node:module'
import { DshError } from '../../kernel/index.ts'
import type { Engine } from '../../seams/code-runtime.ts'
import { canLoad } from './native-trial.ts'

/** The path of isolated-vm's main module, or why it cannot be used and what to do about that. */
type IsolatedVm = { modulePath: string; problem?: undefined } | { modulePath?: undefined; problem: string }

const { resolve } = createRequire(import.meta.url)
const nodeMajor = Number.parseInt(process.versions.node, 10)
let isolatedVm: IsolatedVm | undefined

/** Each release of isolated-vm supports only some versions of Node, and no patched one supports Node 20. */
function findIsolatedVm(): IsolatedVm {
  const here = `Node ${process.version} (${process.platform} ${process.arch})`
  if (nodeMajor < 22) return { problem: `isolated-vm needs dsh to be installed under Node 22 or later, not ${here}.` }
  const fix = 'It comes built for Node 22, 24 and 26, though not for Intel Macs.'
  let modulePath: string
  try {
    modulePath = resolve(nodeMajor >= 24 ? 'isolated-vm' : 'isolated-vm-6')
  } catch {
    return { problem: `isolated-vm, an optional dependency of dsh, is not installed for ${here}. ${fix}` }
  }
  return canLoad(modulePath) ? { modulePath } : { problem: `isolated-vm does not load on ${here}. ${fix}` }
}

function probeIsolatedVm(): IsolatedVm {
  isolatedVm ??= findIsolatedVm()
  return isolatedVm
}

/** Why isolated-vm cannot be used here, if it cannot. */
export function isolatedVmProblem(): string | undefined {
  return probeIsolatedVm().problem
}

export function defaultEngine(): Engine {
  return isolatedVmProblem() ? 'quickjs' : 'isolated-vm'
}

/** The path of the engine's main module. */
export function locateEngine(engine: Engine): string {
  if (engine === 'quickjs') return resolve('quickjs-emscripten')
  const { modulePath, problem } = probeIsolatedVm()
  if (modulePath) return modulePath
  throw new DshError('engine-missing', `${problem} To do without it, pass --engine quickjs.`)
}
