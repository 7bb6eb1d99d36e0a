import type { Flags } from './shared.ts'

export async function serve(_flags: Flags): Promise<number> {
  return 1
}
