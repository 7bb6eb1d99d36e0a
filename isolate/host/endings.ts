// Puts the ways in which a program can end into words.
import { messageOf } from '../../kernel/index.ts'
import type { ProgramEnd, ProgramError } from '../../seams/code-runtime.ts'
import type { Compiled } from '../compile/index.ts'
import { limitError, type Settings } from '../settings.ts'
import type { Ending } from '../wire/protocol.ts'

const allocationFailure = /^(InternalError: out of memory|RangeError: Array buffer allocation failed)/
const fatalAllocation = /out of memory|\bOOM\b|is_heap_oom|invalid (array|table|size)|allocation failed/i

export function abortedError(message: string): ProgramError {
  return { kind: 'aborted', message }
}

export function cancelled({ reason }: AbortSignal): ProgramError {
  return abortedError(reason?.name === 'AbortError' ? 'The program was cancelled.' : messageOf(reason))
}

export function placed(error: ProgramError, line: number | undefined): ProgramError {
  return line === undefined ? error : { ...error, line }
}

/** Whether a runner was ended from outside, which is no fault of its program. */
export function wasKilled(reason: string): boolean {
  return /^SIG(KILL|TERM|HUP|INT)\b/.test(reason) && !fatalAllocation.test(reason)
}

/** V8 aborts the whole process when some allocations fail. */
export function deathError(reason: string, settings: Settings): ProgramError {
  if (fatalAllocation.test(reason)) return limitError('memoryMb', settings)
  return abortedError(`The process that ran the program died: ${reason}`)
}

export function endOf(ending: Ending, compiled: Compiled, settings: Settings): ProgramEnd {
  if (ending[0] === 'value') return ending[1] === undefined ? {} : { value: ending[1] }
  if (ending[0] === 'stuck') {
    const message = 'The program awaits a promise that nothing will settle: no call or timer is pending.'
    return { error: { kind: 'timeout', message } }
  }
  const [kind, message, site] = ending
  const outOfMemory = kind === 'memory' || allocationFailure.test(message)
  const error = outOfMemory ? limitError('memoryMb', settings) : { kind, message: message.toWellFormed() }
  return { error: placed(error, compiled.lineAt(site)) }
}
