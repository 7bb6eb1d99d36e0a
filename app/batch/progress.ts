import { plain } from '../render/plain.ts'
import { warn } from '../render/style.ts'
import { outcomeOf } from './report.ts'
import type { Result } from './results.ts'

export function note(line: string): void {
  process.stderr.write(`${plain(line)}\n`)
}

/** Gives a function that tells the user of each task as it ends. */
export function progressOf(total: number): (name: string, result: Result) => void {
  let ended = 0
  return (name, result) => {
    for (const warning of result.warnings) warn(`${name}: ${warning}`)
    note(`[${++ended}/${total}] ${name}: ${outcomeOf(result)}`)
  }
}
