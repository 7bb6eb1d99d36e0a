import { appendFileSync, readFileSync } from 'node:fs'
import { lstat } from '../disk.ts'
import type { Entry } from './entry.ts'

type Row = [path: string, entry: Entry | null | undefined]

const rowsPerLine = 2000

/**
 * A tree on disk: first all its entries, then each one that changed. Every line is a JSON array of rows, so any whole
 * number of lines is the tree as it once was. Recovery starts from there, and the next process uses it to skip reading.
 */
export class Journal {
  readonly file: string
  bytes = 0

  constructor(file: string) {
    this.file = file
  }

  /** False once another process has pruned it. */
  get isWhole(): boolean {
    return lstat(this.file)?.size === this.bytes
  }

  append(rows: Row[]): void {
    for (let start = 0; start < rows.length; start += rowsPerLine) {
      const line = Buffer.from(`${JSON.stringify(rows.slice(start, start + rowsPerLine))}\n`)
      appendFileSync(this.file, line, { mode: 0o600 })
      this.bytes += line.length
    }
  }
}

/** The tree as it was when the journal had this many bytes. Throws if the journal is shorter, or damaged. */
export function readJournal(file: string, bytes?: number): Map<string, Entry> {
  const entries = new Map<string, Entry>()
  if (bytes === 0) return entries
  const whole = readFileSync(file)
  if (bytes !== undefined && whole.length < bytes) throw new Error(`${file} is cut short.`)
  for (const line of whole.toString('utf8', 0, bytes).split('\n').slice(0, -1)) {
    for (const [path, entry] of JSON.parse(line) as Row[]) {
      if (entry) entries.set(path, entry)
      else entries.delete(path)
    }
  }
  return entries
}
