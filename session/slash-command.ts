import { didYouMean, misspelling } from '../base/nearest.ts'
import { DshError } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type { Commands, SlashCommand } from '../seams/commands.ts'
import type { Input } from '../seams/events.ts'

/** Splits `/name arguments`. A sentence that only begins with a path, such as "/tmp is full", is a message. */
export function parseSlashCommand(
  text: string,
  commands: Commands | undefined,
): { name: string; args: string } | undefined {
  const [, name, args = ''] = /^\/(\S+)(?:\s+(.*))?$/s.exec(text.trim()) ?? []
  if (name === undefined || !commands) return undefined
  const names = commands.list().map((command) => command.name)
  if (!names.includes(name) && !/^[\w:-]+$/.test(name)) return undefined
  const isRootFolder = /^(bin|boot|dev|etc|home|lib|mnt|opt|proc|root|run|srv|sys|tmp|usr|var)$/.test(name)
  const isCommand = names.includes(name) || (!isRootFolder && (args === '' || misspelling(name, names) !== undefined))
  return isCommand ? { name, args } : undefined
}

export const startsWithSlash = ({ text }: Input): boolean => text.trimStart().startsWith('/')

/** The message that `/name arguments` stands for, if it names a Markdown command or a skill. Otherwise the input itself. */
export async function expandPrompt(
  agent: Agent,
  input: Input,
  signal: AbortSignal = new AbortController().signal,
): Promise<Input> {
  await agent.ctx.parallel('commands/refresh', agent)
  const commands = agent.ctx.get('commands')
  const typed = parseSlashCommand(input.text, commands)
  const command = commands?.list().find(({ name }) => name === typed?.name)
  if (!typed || !command?.isPrompt) return input
  const { message = input.text, model } = await command.run(typed.args, { agent, signal })
  return { ...input, text: message, ...(model && { model }) }
}

export function findSlashCommand(commands: Commands, name: string): SlashCommand {
  const known = commands.list()
  const command = known.find((other) => other.name === name)
  if (command) return command
  const names = known.map((other) => other.name)
  throw new DshError('usage', `Unknown command /${name}.${didYouMean(name, names)} See /help.`)
}
