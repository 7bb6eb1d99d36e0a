// The host's part of the check. It brings the parser with it, so it loads while the thread is starting.
import type { ProgramError } from '../../seams/code-runtime.ts'
import { type Shaped, shapeProgram } from '../shape.ts'
import { report } from './report.ts'
import { findMistakes, type Refusal, usesSdk } from './rule.ts'
import { Tree } from './tree.ts'

/** Longer programs always go to the thread, where they have a time limit and cannot stall the host. */
const MAX_INLINE_CHARS = 10_000

/** `withTypes` asks the thread, which only a program that uses the SDK needs. */
export async function judge(
  code: string,
  hasArgs: boolean,
  withTypes: () => Promise<Refusal[]>,
): Promise<ProgramError | undefined> {
  const shaped = shapeProgram(code)
  if ('error' in shaped) return shaped.error
  return report(code, [...shaped.mistakes, ...(judgeByNames(shaped, hasArgs) ?? (await withTypes()))])
}

/** The mistakes of a short program that needs no types, or undefined for any other. */
function judgeByNames(shaped: Shaped, hasArgs: boolean): Refusal[] | undefined {
  if (shaped.source.length > MAX_INLINE_CHARS) return undefined
  try {
    const tree = new Tree(shaped)
    return usesSdk(tree) ? undefined : findMistakes(shaped, hasArgs, undefined, tree)
  } catch (error) {
    // Nested too deeply to follow.
    if (error instanceof RangeError) return []
    throw error
  }
}
