// A remote workspace needs nothing but a way to start bash there, which a transport gives. One bash serves all file
// operations over its input and output (connection.ts), and each command runs under another (commands.ts).
import type { Context } from '../../kernel/index.ts'
import type { Remote } from '../../seams/remote.ts'
import { RemoteCommands } from './commands.ts'
import { Connection } from './connection.ts'
import type { Transport } from './transport.ts'

/** Connects for as long as the plugin is loaded, and provides `subprocess`. */
export async function openRemote(ctx: Context, transport: Transport, maxCommands: number): Promise<Remote> {
  const connection = new Connection(transport)
  const commands = new RemoteCommands(connection, maxCommands)
  ctx.effect(() => () => commands.killAll().finally(() => connection.close()))
  await connection.open()
  ctx.provide('subprocess', { spawn: (command) => commands.spawn(command) })
  return connection
}
