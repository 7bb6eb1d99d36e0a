import { compareText } from '../base/text.ts'
import { DshError, definePlugin } from '../kernel/index.ts'
import type { SlashCommand } from '../seams/commands.ts'

export default definePlugin({
  name: 'commands',
  apply(ctx) {
    const commands = new Map<string, SlashCommand>()
    ctx.provide('commands', {
      list: () => [...commands.values()].sort((a, b) => compareText(a.name, b.name)),
      register: (owner, command) =>
        owner.effect(() => {
          if (commands.has(command.name))
            throw new DshError('command-taken', `The command /${command.name} is already registered.`)
          commands.set(command.name, command)
          return () => void commands.delete(command.name)
        }),
    })
  },
})
