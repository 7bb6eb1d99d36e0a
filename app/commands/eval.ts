import type { Flags } from './shared.ts'

export async function evaluate(_suite: string | undefined, _flags: Flags): Promise<number> {
  return 1
}
