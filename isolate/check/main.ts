// The checker's thread. It owns TypeScript's process, and answers one request at a time.

import { type MessagePort, parentPort, workerData } from 'node:worker_threads'
import { shapeProgram } from '../shape/index.ts'
import { Compiler } from './compiler.ts'
import { CompilerSlot } from './compiler-slot.ts'
import { findMistakes, type Refusal } from './rule.ts'
import type { Request } from './thread.ts'
import { Tree } from './tree.ts'

const port = parentPort as MessagePort
const slot = new CompilerSlot(workerData as Int32Array)
if (!slot.reserve()) process.exit()
const compiler = new Compiler()
const pid = compiler.process.pid ?? 0
if (slot.fill(pid)) port.postMessage({ compilerPid: pid })
else compiler.process.kill('SIGKILL')

// The thread ends only after its child, so that the child is reaped.
compiler.process.on('exit', () => {
  slot.forget()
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
