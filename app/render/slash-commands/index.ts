import { definePlugin, type Plugin } from '../../../kernel/index.ts'
import type { SlashCommand } from '../../../seams/commands.ts'
import type { SessionController } from '../../../session/controller.ts'
import { aboutTheAgent } from './agent.ts'
import { audit, reviewCommands } from './review.ts'
import { aboutTheSession } from './session.ts'

/**
 * The commands that the interfaces share. Each gives way to a user's own command of its name. With `adapt`, an interface
 * replaces a command or leaves it out.
 */
export function slashCommands(
  session: SessionController,
  adapt = (command: SlashCommand): SlashCommand | undefined => command,
): Plugin {
  return definePlugin({
    name: 'slash-commands',
    inject: ['commands', 'llm', 'tools', 'sessions', 'environment'],
    apply(ctx) {
      const all = [
        ...aboutTheAgent(ctx, session),
        audit(ctx),
        ...reviewCommands(ctx, session),
        ...aboutTheSession(ctx, session),
      ]
      for (const command of all.flatMap((shared) => adapt(shared) ?? []))
        ctx.commands.register(ctx, { ...command, fallback: true })
    },
  })
}
