import { Command } from 'commander'
import { misspelling } from '../../base/nearest.ts'
import { DshError } from '../../kernel/error.ts'
import manifest from '../../package.json' with { type: 'json' }
import { type CommandSpec, commands, commonOptions, main } from './usage.ts'

/** `done` is told the exit code. */
export function createProgram(done: (exitCode: number) => void): Command {
  function define(command: Command, { about, example, options = [], drawsScreen, run }: CommandSpec): Command {
    command.description(about).addHelpText('after', `\nExample:\n  ${example}`)
    for (const option of options) command.addOption(option)
    if (!run) return command
    return command.action(async () => {
      const flags = command.optsWithGlobals()
      if (!drawsScreen?.(command.processedArgs[0], flags)) (await import('./protect-stdout.ts')).protectStdout()
      done(
        await (flags.dumpConfig
          ? (await import('./commands/sdk.ts')).showConfig(flags)
          : run(command.processedArgs[0], flags, command.processedArgs[1])),
      )
    })
  }

  const program = new Command('dsh')
    .version(manifest.version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .argument(main.usage, 'what to do; without it, at a terminal, dsh is interactive')
  define(program, { ...main, options: commonOptions })
  program.hook('preAction', (_, chosen) => {
    if (chosen === program) refuseMistypedCommand(program)
    else refuseTaskFlags(program, chosen)
  })
  for (const spec of isTaskAfterDashes() ? [] : commands) {
    const parent = program.commands.find((command) => spec.usage.startsWith(`${command.name()} `))
    const command = define(parent ? parent.command(spec.usage.replace(/^\S+ /, '')) : program.command(spec.usage), spec)
    if (!parent) adviseOnExcessWords(command)
  }
  return program
}

/** Whether `--` comes before the first word. The library would still take that word for a command. */
function isTaskAfterDashes(): boolean {
  const dashes = process.argv.indexOf('--')
  if (dashes < 0) return false
  const flagsOnly = new Command().exitOverride()
  for (const option of commonOptions) flagsOnly.addOption(option)
  return flagsOnly.parseOptions(process.argv.slice(2, dashes)).operands.length === 0
}

/** `dsh redo the header` is more likely a task than a command. */
function adviseOnExcessWords(command: Command): void {
  const advice = `To send these words to the model as a task, put -- before them: dsh -- ${command.name()} …\n`
  command.configureOutput({
    outputError: (text, write) => write(text.includes('too many arguments') ? text + advice : text),
  })
}

function refuseTaskFlags(program: Command, chosen: Command): void {
  const given = ['result', 'schema'].find((name) => program.opts()[name] !== undefined)
  if (given) throw new DshError('usage', `--${given} is for a task, and has no meaning for ${chosen.name()}.`)
}

/** Flags that people expect to be commands. */
const flagWords = ['help', 'version', 'resume', 'continue']

/** A task of one word that is close to a command is a slip, and sending it to the model would cost money. */
function refuseMistypedCommand(program: Command): void {
  const [word, ...others] = program.args
  const flags = program.opts()
  const meantAsMessage = process.argv.includes('--') || flags.resume !== undefined || flags.continue
  // Whether `/name` is a Markdown command or a skill is known only in the session.
  if (word === undefined || others.length > 0 || /^\/|\s/.test(word) || meantAsMessage) return
  const names = [...program.commands.map((command) => command.name()), ...flagWords]
  const meant = misspelling(word, names) ?? names.find((name) => word.length >= 4 && name.startsWith(word))
  if (meant === undefined) return
  const suggestion = `dsh ${flagWords.includes(meant) ? '--' : ''}${meant}`
  throw new DshError(
    'usage',
    `${word} is not a command. Did you mean: ${suggestion}\nTo send it to the model as a task: dsh -- ${word}`,
  )
}
