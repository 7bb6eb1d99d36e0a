import { didYouMean, misspelling } from '../base/nearest.ts'
import { DshError } from '../kernel/index.ts'
import type { Commands, SlashCommand } from '../seams/commands.ts'

/** Splits `/name arguments`. A sentence that only begins with a path, such as "/tmp is full", is a message. */
export function parseSlashCommand(
  text: string,
  commands: Commands | undefined,
): { name: string; args: string } | undefined {
  const [, name, args = ''] = /^\/([\w:-]+)(?:\s+(.*))?$/s.exec(text.trim()) ?? []
  if (name === undefined || !commands) return undefined
  const names = commands.list().map((command) => command.name)
  const isRootFolder = /^(bin|boot|dev|etc|home|lib|mnt|opt|proc|root|run|srv|sys|tmp|usr|var)$/.test(name)
  const isCommand = names.includes(name) || (!isRootFolder && (args === '' || misspelling(name, names) !== undefined))
  return isCommand ? { name, args } : undefined
}

export function findSlashCommand(commands: Commands, name: string): SlashCommand {
  const known = commands.list()
  const command = known.find((other) => other.name === name)
  if (command) return command
  const names = known.map((other) => other.name)
  throw new DshError('usage', `Unknown command /${name}.${didYouMean(name, names)} See /help.`)
}
