import type { Flags } from './shared.ts'

export async function listModels(_provider: string | undefined, _flags: Flags): Promise<number> {
  return 1
}
