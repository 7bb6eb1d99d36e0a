import { definePlugin, type Plugin } from '../../../kernel/index.ts'
import type { SessionController } from '../../../session/controller.ts'
import { aboutTheAgent } from './agent.ts'
import { audit, reviewCommands } from './review.ts'
import { aboutTheSession } from './session.ts'

/** The commands that both interfaces have. Each gives way to a user's own command of its name. */
export function slashCommands(session: SessionController): Plugin {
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
      for (const command of all) ctx.commands.register(ctx, { ...command, fallback: true })
    },
  })
}
