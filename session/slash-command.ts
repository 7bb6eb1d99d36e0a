import { didYouMean } from '../base/nearest.ts'
import { DshError } from '../kernel/index.ts'
import type { Commands, SlashCommand } from '../seams/commands.ts'

/** Splits `/name arguments`. Gives nothing for a text that is a message. */
export function parseSlashCommand(text: string): { name: string; args: string } | undefined {
  const [, name, args = ''] = /^\/([\w-]+)(?:\s+(.*))?$/s.exec(text.trim()) ?? []
  return name === undefined ? undefined : { name, args }
}

export function findSlashCommand(commands: Commands, name: string): SlashCommand {
  const known = commands.list()
  const command = known.find((other) => other.name === name)
  if (command) return command
  const names = known.map((other) => other.name)
  throw new DshError('usage', `Unknown command /${name}.${didYouMean(name, names)} See /help.`)
}
