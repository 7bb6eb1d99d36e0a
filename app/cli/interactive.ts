import { type OpenOptions, openSession } from '../../presets/open-session.ts'
import { releaseSandboxesOnSignal } from '../../presets/remote.ts'
import type { SessionController } from '../../session/controller.ts'
import { slashCommands } from '../render/slash-commands/index.ts'
import { limitHeapGrowth } from './memory.ts'

/** Opens a session for the terminal or the web UI: it has the slash commands, and its questions wait in its status. */
export async function openInteractive(options: OpenOptions): Promise<SessionController> {
  releaseSandboxesOnSignal()
  const session = await openSession(options)
  const { ctx } = session.harness
  limitHeapGrowth(ctx)
  session.respondWith()
  await ctx.plugin(slashCommands(session)).refresh()
  return session
}
