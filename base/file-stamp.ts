import { statSync } from 'node:fs'

/** Differs whenever the file has been written, replaced or removed. */
export function stampOf(file: string): string {
  try {
    const { ino, size, ctimeMs } = statSync(file)
    // The file system's clock ticks slowly enough for a second write to get the same time.
    return Math.abs(Date.now() - ctimeMs) < 20 ? String(performance.now()) : `${ino}:${size}:${ctimeMs}`
  } catch {
    return 'missing'
  }
}
