import { z } from 'zod'
import type { ProgramError } from '../seams/code-runtime.ts'

const limit = (fallback: number) => z.number().positive().default(fallback)

export const settingsSchema = z.strictObject({
  /** Defaults to isolated-vm where it loads, and otherwise to QuickJS. */
  engine: z.enum(['isolated-vm', 'quickjs']).optional(),
  check: z.boolean().default(true),
  timeoutSeconds: limit(1800),
  computeSeconds: limit(30),
  memoryMb: z.int().min(16).default(1024),
  maxSourceMb: limit(4),
  maxOutputMb: limit(64),
  /** The returned value, a stored value, or the arguments of all the calls in flight. */
  maxValueMb: z.number().positive().max(400).default(128),
  /** All that one program writes to the store. */
  maxStoreMb: limit(512),
  maxCalls: z.int().positive().default(1_000_000),
})

export type Settings = z.infer<typeof settingsSchema>
export type Limit = Exclude<keyof Settings, 'engine' | 'check'>

/** Sizes of text are counted in UTF-16 code units, which are bytes for ASCII. */
export const mb = 1 << 20

const breaches: Record<Limit, [kind: ProgramError['kind'], what: string, advice: string]> = {
  timeoutSeconds: ['timeout', 'ran for more than # s', 'Do less in one program'],
  computeSeconds: ['timeout', 'computed for more than # s', 'Look for an endless loop'],
  memoryMb: ['memory', 'needed more than # MB of memory', 'Hold less data at once'],
  maxSourceMb: ['limit', 'is longer than # MB', 'Split it'],
  maxOutputMb: ['limit', 'printed more than # MB', 'Print less'],
  maxValueMb: ['limit', 'tried to return, store or pass to tools more than # MB at once', 'Use smaller values'],
  maxStoreMb: ['limit', 'wrote more than # MB to the store', 'Store less'],
  maxCalls: ['limit', 'made more than # calls', 'Make fewer'],
}

export function limitError(name: Limit, settings: Settings): ProgramError {
  const [kind, what, advice] = breaches[name]
  const setting = `code-runtime.${name}${name === 'timeoutSeconds' ? ' (--timeout)' : ''}`
  return { kind, message: `The program ${what.replace('#', String(settings[name]))}. ${advice}, or raise ${setting}.` }
}
