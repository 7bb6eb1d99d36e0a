import type { Flags } from './shared.ts'

export async function newTool(_name: string, _flags: Flags): Promise<number> {
  return 1
}
