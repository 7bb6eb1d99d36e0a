import { Command } from 'commander'
import manifest from '../package.json' with { type: 'json' }
import { type CommandSpec, commands, commonOptions, main } from './usage.ts'

/** `done` is told the exit code. */
export function createProgram(done: (exitCode: number) => void): Command {
  function define(command: Command, { about, example, options = [], run }: CommandSpec): Command {
    command.description(about).addHelpText('after', `\nExample:\n  ${example}`)
    for (const option of options) command.addOption(option)
    if (!run) return command
    return command.action(async () => {
      const flags = command.optsWithGlobals()
      done(
        await (flags.dumpConfig
          ? (await import('./commands/sdk.ts')).showConfig(flags)
          : run(command.processedArgs[0], flags)),
      )
    })
  }

  const program = new Command('dsh')
    .version(manifest.version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .argument(main.usage, 'what to do; without it, at a terminal, dsh is interactive')
  define(program, { ...main, options: commonOptions })
  for (const spec of commands) {
    const parent = program.commands.find((command) => spec.usage.startsWith(`${command.name()} `))
    define(parent ? parent.command(spec.usage.replace(/^\S+ /, '')) : program.command(spec.usage), spec)
  }
  return program
}
