import { compareText } from '../base/text.ts'
import { DshError, definePlugin } from '../kernel/index.ts'
import type { SlashCommand } from '../seams/commands.ts'

export default definePlugin({
  name: 'commands',
  apply(ctx) {
    const commands = new Set<SlashCommand>()
    const hasOwn = (name: string): boolean => [...commands].some((other) => other.name === name && !other.fallback)
    ctx.provide('commands', {
      list: () =>
        [...commands]
          .filter(({ name, fallback }) => !fallback || !hasOwn(name))
          .sort((a, b) => compareText(a.name, b.name)),
      register: (owner, command) =>
        owner.effect(() => {
          if (!command.fallback && hasOwn(command.name))
            throw new DshError('command-taken', `The command /${command.name} is already registered.`)
          commands.add(command)
          return () => void commands.delete(command)
        }),
    })
  },
})
