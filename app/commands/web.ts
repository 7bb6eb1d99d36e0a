import type { Flags } from './shared.ts'

export async function web(_flags: Flags): Promise<number> {
  return 1
}
