import { isUtf8 } from 'node:buffer'
import type { FileState } from '../seams/events.ts'
import type { FileSystem } from '../seams/fs.ts'

export function stateOf(bytes: Buffer, mode?: number): FileState {
  return isUtf8(bytes) ? { text: bytes.toString(), mode } : { base64: bytes.toString('base64'), mode }
}

export function bytesOf(state: FileState): Buffer {
  return state.text === undefined ? Buffer.from(state.base64 ?? '', 'base64') : Buffer.from(state.text)
}

/** Null if no file or link is there. */
export async function readState(fs: FileSystem, path: string): Promise<FileState | null> {
  const stat = await fs.stat(path)
  if (stat?.kind === 'link') return { link: await fs.readLink(path) }
  return stat?.kind === 'file' ? stateOf(await fs.read(path), stat.mode) : null
}
