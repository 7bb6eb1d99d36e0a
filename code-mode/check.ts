import type { CodeRuntime, ProgramError } from '../seams/code-runtime.ts'
import type { Call } from '../seams/tools.ts'

/** Checks the program of a call. If the check cannot be made, the user, the model and the log are all told. */
export function checkProgram(
  runtime: CodeRuntime,
  call: Call,
  code: string,
  declarations: string,
): Promise<ProgramError | undefined> {
  const { ctx, session } = call.agent
  function onUnchecked(reason: string): void {
    session.append('program/unchecked', { call: call.id, reason })
    call.notes.push(`This program was not checked, because ${reason}. A misuse of the SDK shows only when it runs.`)
    ctx.emit('warning', `A program was not checked, because ${reason}. Its calls are still validated as it runs.`)
  }
  return runtime.check(code, declarations, call.signal, { onUnchecked })
}
