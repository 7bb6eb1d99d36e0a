import { once } from 'node:events'
import { Readable, Writable } from 'node:stream'
import { MessageTooLargeError, ndJsonStream } from '@agentclientprotocol/sdk'
import { DshError } from '../../../kernel/index.ts'
import { createServer } from '../../acp/server.ts'
import { EditorSessions } from '../../acp/sessions.ts'
import { warn } from '../../render/style.ts'
import { protocolOutput } from '../protect-stdout.ts'
import { type Flags, interruption } from './shared.ts'

export async function serveEditor(flags: Flags): Promise<number> {
  if (flags.resume !== undefined || flags.continue)
    throw new DshError('usage', 'The editor chooses the sessions of dsh acp. Leave out --resume and --continue.')
  if (process.stdin.isTTY) warn('dsh acp is for an editor to start. It waits for the Agent Client Protocol on stdin.')
  const sessions = new EditorSessions(flags)
  const signal = interruption(sessions)
  const input = Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>
  const connection = createServer(sessions).connect(ndJsonStream(Writable.toWeb(protocolOutput()), input))
  await Promise.race([connection.closed, once(signal, 'abort')])
  // An editor that quits has not cancelled anything, so its work can be continued when the session is loaded again.
  if (!signal.aborted) sessions.suspend()
  await sessions.close()
  if (connection.signal.reason instanceof MessageTooLargeError) throw connection.signal.reason
  return signal.aborted ? 130 : 0
}
