// The checker's thread. It owns TypeScript's process, and answers one request at a time.

import { type MessagePort, parentPort, workerData } from 'node:worker_threads'
import { ifHostDies } from '../../base/watchdog.ts'
import { shapeProgram } from '../shape/index.ts'
import { Compiler } from './compiler.ts'
import { findMistakes, type Refusal } from './rule.ts'
import type { Request } from './thread.ts'
import { Tree } from './tree.ts'

const port = parentPort as MessagePort
const compilerPid = workerData as Int32Array
const compiler = new Compiler()
Atomics.store(compilerPid, 0, compiler.process.pid ?? 0)
// An idle compiler ends when its pipe closes, but a busy one would not notice.
const release = ifHostDies(['kill', '-9', String(compiler.process.pid)])

// The thread ends only after its child, so that the child is reaped.
compiler.process.on('exit', () => {
  Atomics.store(compilerPid, 0, 0)
  release()
  setImmediate(() => process.exit())
})

/** The first check takes several times as long as the next, so declarations that come alone are tried on this. */
const rehearsal = 'for (const path of (await tools.glob({ pattern: `*` })).paths) console.log(path.length)'

function answer({ declarations, code = declarations && rehearsal, hasArgs = false, variables }: Request): Refusal[] {
  if (declarations !== undefined) compiler.declare(declarations)
  const shaped = code === undefined ? undefined : shapeProgram(code)
  if (!shaped || 'error' in shaped) return []
  return findMistakes(shaped, hasArgs, compiler.infer.bind(compiler), new Tree(shaped, variables))
}

port.on('message', (request: Request) => {
  try {
    port.postMessage(answer(request))
  } catch (error) {
    port.postMessage(String(error))
  }
})
