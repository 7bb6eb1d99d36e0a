import type { Flags } from '../commands/shared.ts'

export async function terminal(_flags: Flags): Promise<number> {
  return 1
}
