import { isRunCode } from '../base/calls.ts'
import { perSession } from '../base/sessions.ts'
import type { CodeRuntime, ProgramError } from '../seams/code-runtime.ts'
import type { Call } from '../seams/tools.ts'
import type { KnownVariables } from '../seams/variables.ts'

const reasonsTold = perSession(() => new Set<string>())

/** Checks the program of a call. If the check cannot be made, the user, the model and the log are all told. */
export function checkProgram(
  runtime: CodeRuntime,
  call: Call,
  code: string,
  declarations: string,
  variables?: KnownVariables,
): Promise<ProgramError | undefined> {
  const { ctx, session } = call.agent
  function onUnchecked(reason: string): void {
    session.append('program/unchecked', { call: call.id, reason })
    // A note holds a program's answer back, so one that would come with every program is given once.
    const told = reasonsTold(session)
    if (!told.has(reason) || !reason.includes('turned off'))
      call.notes.push(`This program was not checked, because ${reason}. A misuse of the SDK shows only when it runs.`)
    told.add(reason)
    ctx.emit('warning', `A program was not checked, because ${reason}. Its calls are still validated as it runs.`)
  }
  function onWarning(message: string): void {
    call.notes.push(message)
    ctx.emit('warning', message)
  }
  // A program that is being saved may be a user's own, which has to keep working.
  const strictEscapes = call.byModel && isRunCode(call.tool)
  return runtime.check(code, declarations, call.signal, { strictEscapes, onWarning, onUnchecked, variables })
}
