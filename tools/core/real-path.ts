import { DshError } from '../../kernel/index.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Call } from '../../seams/tools.ts'

const resolved = new WeakMap<Call, { given: string; real: string }>()

/** Resolves a call's path, and refuses if it now leads elsewhere than when policy judged it. */
export async function realPathOf(fs: FileSystem, call: Call, given: string): Promise<string> {
  if (given.includes('\0')) throw new DshError('path-invalid', 'A path cannot hold a NUL character.')
  const real = await fs.realPath(given)
  const earlier = resolved.get(call)
  if (earlier?.given === given && earlier.real !== real) {
    throw new DshError('path-moved', `A link in ${given} changed while the call waited. Make the call again.`)
  }
  resolved.set(call, { given, real })
  return real
}
