// Slash commands in an editor.
import type { AvailableCommand } from '@agentclientprotocol/sdk'
import type { CommandResult, SlashCommand } from '../../seams/commands.ts'
import type { SessionController } from '../../session/controller.ts'
import { codeBlock } from './content.ts'
import type { Modes } from './modes.ts'

/** An editor decides itself which session it shows. */
const leftToTheEditor = ['new', 'clear', 'exit', 'quit', 'resume', 'fork']

/** One of the interfaces' own commands as an editor has it, if it has it at all. */
export function forEditor(command: SlashCommand, modes: Modes): SlashCommand | undefined {
  if (leftToTheEditor.includes(command.name)) return undefined
  if (command.name !== 'mode') return command
  const offered = modes.state().availableModes.map(({ id }) => id)
  return {
    name: 'mode',
    description: `show the mode, or change it: ${offered.join(', ')}`,
    async run(name) {
      if (name !== '') await modes.choose(name)
      return { text: `The mode is ${modes.state().currentModeId}.` }
    },
  }
}

/** All that can be typed, Markdown commands and skills included. */
export async function commandsOf({ agent, harness }: SessionController): Promise<AvailableCommand[]> {
  await agent.ctx.parallel('commands/refresh', agent)
  const commands = harness.ctx.get('commands')?.list() ?? []
  return commands.map(({ name, description, isPrompt }) => ({
    name,
    description,
    ...(isPrompt && { input: { hint: 'arguments' } }),
  }))
}

/** What a command gave, as Markdown. Several lines are laid out in columns, which only a code block keeps. */
export function resultText({ text = '', isDiff, open }: CommandResult): string {
  const shown = text.includes('\n') ? codeBlock(text, isDiff ? 'diff' : '') : text
  return open ? `${shown}\n\nOpen session ${open} from the editor's list of sessions.`.trimStart() : shown
}
