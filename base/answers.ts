// How an answer that a program gave with `finish` is put into words.
import type { ProgramAnswer } from '../seams/events.ts'
import { brief } from './text.ts'

export function describeHeldBack(reason: string): string {
  return `The answer given to finish() was held back, and the user has not seen it, because ${reason.replace(/\.$/, '')}.`
}

/** What the user is told beside the answer, if the program excused a command. */
export function describeExpected({ expected = [] }: ProgramAnswer): string | undefined {
  if (expected.length === 0) return undefined
  return `The program expected ${expected.length === 1 ? 'this command' : 'these commands'} to fail: ${brief(expected.join('; '), 2000)}`
}

export const submitToolName = 'submit_result'

/** A report with these words keeps an agent at work although it has handed in a result. */
export const doubtfulResult = 'If your result no longer holds, hand in another.'
