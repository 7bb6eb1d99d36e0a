// The host's part of the check. It brings the parser with it, so it loads while the thread is starting.
import type { CheckOptions, ProgramError } from '../../seams/code-runtime.ts'
import type { KnownVariables } from '../../seams/variables.ts'
import { type Shaped, shapeProgram } from '../shape/index.ts'
import { findLostEscapes } from './escapes.ts'
import { report } from './report.ts'
import { findMistakes, usesSdk } from './rule.ts'
import type { Answer } from './thread.ts'
import { Tree } from './tree.ts'

/** Longer programs always go to the thread, where they have a time limit and cannot stall the host. */
const MAX_INLINE_CHARS = 10_000

/** `withTypes` asks the thread, which only a program that uses the SDK needs. */
export async function checkSource(
  code: string,
  hasArgs: boolean,
  withTypes: () => Promise<Answer>,
  { strictEscapes, variables }: CheckOptions = {},
): Promise<{ refusal?: ProgramError; unchecked?: string; warning?: string }> {
  const shaped = shapeProgram(code)
  if ('error' in shaped) return { refusal: shaped.error }
  const answer = judgeByNames(shaped, hasArgs, variables) ?? (await withTypes())
  const escapes = findLostEscapes(shaped)
  const mistakes = [...shaped.mistakes, ...(strictEscapes ? escapes : []), ...(Array.isArray(answer) ? answer : [])]
  return {
    refusal: report(code, mistakes),
    unchecked: Array.isArray(answer) ? undefined : answer.failure,
    warning: report(code, escapes)?.message,
  }
}

/** The mistakes of a short program that needs no types, or undefined for any other. */
function judgeByNames(shaped: Shaped, hasArgs: boolean, variables?: KnownVariables): Answer | undefined {
  if (shaped.source.length > MAX_INLINE_CHARS) return undefined
  try {
    const tree = new Tree(shaped, variables)
    return usesSdk(tree) ? undefined : findMistakes(shaped, hasArgs, undefined, tree)
  } catch (error) {
    if (error instanceof RangeError) return { failure: 'it is nested too deeply to follow' }
    throw error
  }
}
