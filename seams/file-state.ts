import { isUtf8 } from 'node:buffer'
import type { FileState } from './events.ts'
import type { FileSystem } from './fs.ts'
import type { Session } from './session.ts'

/** What a run of shell calls did to folders. */
export interface FolderChanges {
  call: number
  created: string[]
  /** Those that it removed or gave another mode, as they were. */
  before: { path: string; mode: number }[]
}

declare module './events.ts' {
  interface SessionEvents {
    'file/folders': FolderChanges
  }
  interface FileChange {
    /** It was found after a crash, and the file was touched after that crash: it may be somebody else's work. */
    late?: boolean
  }
}

declare module '../kernel/types.ts' {
  interface Events {
    /** Logs what the shell had changed in this session when a crash cut it off. */
    'snapshots/recover'(session: Session): Promise<void>
  }
}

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
