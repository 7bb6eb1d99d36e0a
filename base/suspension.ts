// Work is suspended when it stops for a reason that is not its own, such as a signal or a tool that has gone. The error
// passes up through calls, programs and the turn, and none of them logs an end. The log then looks as it would after a
// crash, so the session can be resumed.
import { codeOf, DshError } from '../kernel/index.ts'

const code = 'work-suspended'

export function suspension(message: string): DshError {
  return new DshError(code, message)
}

export function isSuspension(error: unknown): error is DshError {
  return codeOf(error) === code
}
