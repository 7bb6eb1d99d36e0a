import { Command, InvalidArgumentError, Option } from 'commander'
import manifest from '../package.json' with { type: 'json' }

/** Each command is imported when it runs, so that `--help` loads nothing else. */
const load = {
  audit: () => import('./commands/audit.ts'),
  demo: () => import('./commands/demo.ts'),
  mcp: () => import('./commands/mcp.ts'),
  scaffold: () => import('./commands/scaffold.ts'),
  models: () => import('./commands/models.ts'),
  compact: () => import('./commands/compact.ts'),
  terminal: () => import('./terminal/index.ts'),
  web: () => import('./commands/web.ts'),
  run: () => import('./commands/run.ts'),
  sdk: () => import('./commands/sdk.ts'),
  sessions: () => import('./commands/sessions.ts'),
  task: () => import('./commands/task.ts'),
}

function number(text: string): number {
  if (text.trim() !== '' && Number.isFinite(Number(text)) && Number(text) >= 0) return Number(text)
  throw new InvalidArgumentError('Expected a number that is not negative.')
}

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value]
const example = (line: string): string => `\nExample:\n  ${line}`

/** `done` is told the exit code. */
export function createProgram(done: (exitCode: number) => void): Command {
  const program = new Command('dsh')
    .description(
      'A code-mode agent: the model writes programs, which are checked, run in an isolate and logged to the line.',
    )
    .version(manifest.version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .argument('[task...]', 'what to do; without it, at a terminal, dsh is interactive')
    .addHelpText('after', example('dsh "rename calcTotal to cartTotal, then run the tests"'))
  addCommonFlags(program)

  // biome-ignore lint/suspicious/noExplicitAny: commander's options are untyped, and each command states its own
  function act(command: Command, action: (args: any, flags: any) => Promise<number>): Command {
    return command.action(async () => {
      const flags = command.optsWithGlobals()
      done(await (flags.dumpConfig ? (await load.sdk()).showConfig(flags) : action(command.processedArgs[0], flags)))
    })
  }
  const add = (
    usage: string,
    description: string,
    line: string,
    action: Parameters<typeof act>[1],
    parent = program,
  ): Command => act(parent.command(usage).description(description).addHelpText('after', example(line)), action)

  act(program, async (words, flags) => {
    const interactive = words.length === 0 && process.stdin.isTTY && process.stdout.isTTY && !flags.json
    return interactive ? (await load.terminal()).terminal(flags) : (await load.task()).task(words, flags)
  })
  add('demo', 'do a task on an example, with a scripted model; needs no key', 'dsh demo', async (_, flags) =>
    (await load.demo()).demo(flags),
  )
  add(
    'run [file]',
    'run one program (- for stdin), with no model',
    `echo 'return tools.glob({ pattern: "*.md" })' | dsh run -`,
    async (file, flags) => (await load.run()).run(file, flags),
  ).option('--dry-run', 'change nothing, and print the diff')
  add('sdk', 'print the declarations of all tools', 'dsh sdk --prompt', async (_, flags) =>
    flags.write || flags.watch ? (await load.scaffold()).writeSdk(flags) : (await load.sdk()).sdk(flags),
  )
    .option('--prompt', 'print what the model is shown')
    .option('--write', 'write .dsh/sdk.d.ts, for completion in an editor')
    .option('--watch', 'write it again whenever a tool changes')
  const tools = add('tools', 'list the tools', 'dsh tools --json', async (_, flags) =>
    (await load.sdk()).listTools(flags),
  )
  add(
    'new <name>',
    'scaffold a tool in .dsh/tools',
    'dsh tools new word_count',
    async (name, flags) => (await load.scaffold()).newTool(name, flags),
    tools,
  ).option('--global', 'in $DSH_HOME/tools, for every workspace')
  add('models [provider]', 'list the models that an endpoint offers', 'dsh models ollama', async (provider, flags) =>
    (await load.models()).listModels(provider, flags),
  )
  add('compact [id]', 'summarise a conversation now, to make room', 'dsh compact', async (id, flags) =>
    (await load.compact()).compact(id, flags),
  )
  add('web', 'open the web UI', 'dsh web --port 3081', async (_, flags) => (await load.web()).web(flags))
    .option('--port <port>', 'on 127.0.0.1; 0 takes any free one', number, 3080)
    .option('--no-open', 'only print the address')
  const mcp = program.command('mcp').description('dsh as an MCP server').addHelpText('after', example('dsh mcp serve'))
  add(
    'serve',
    'offer run_code and find_tools to an MCP client over stdio',
    'dsh mcp serve --mcp-config servers.json',
    async (_, flags) => (await load.mcp()).serve(flags),
    mcp,
  )
  add(
    'sessions [text...]',
    "list this workspace's sessions, or those that hold a text",
    'dsh sessions --search invoice',
    async (words, flags) => (await load.sessions()).listSessions(words, flags),
  )
    .option('--search <text>', 'only those whose messages, programs or output hold this')
    .option('--all', "every workspace's, and subagents' too")
    .option('--limit <count>', 'how many to list', number, 50)
    .option('--delete <id>', 'delete one, with its stored values')
    .option('--delete-older-than <days>', 'delete those that have been idle this long', number)
  add('log [id]', "print a session's events as JSON lines", 'dsh log | grep tool/call', async (id, flags) =>
    (await load.sessions()).showLog(id, flags),
  )
  add('audit [id]', 'show each program, with its calls beside their lines', 'dsh audit --step 3', async (id, flags) =>
    (await load.audit()).audit(id, flags),
  )
    .option('--step <n>', "one call in full, with the program's variables; arrow keys step", number)
    .option('--html <file>', 'write one self-contained page')
    .option('--no-mask', 'leave secrets in the page')
    .option('--all', 'unfold loops and long diffs')
    .option('--tool <name>', 'only calls of this tool (a glob)')
    .addOption(
      new Option('--status <status>', 'only calls that ended so').choices(['ok', 'error', 'denied', 'unknown']),
    )
    .option('--path <path>', 'only calls on this file or folder (a glob)')
  add('replay [id]', 'run the programs again from the log, touching nothing', 'dsh replay', async (id, flags) =>
    (await load.audit()).replay(id, flags),
  )
  add('undo [id]', 'revert the file changes of the last turn or program', 'dsh undo', async (id, flags) =>
    (await load.sessions()).undoSession(id, flags),
  ).option('--force', 'also overwrite files that have changed since')
  add('fork [id]', 'branch a session at a finished turn', 'dsh fork --turn 2', async (id, flags) =>
    (await load.sessions()).forkSession(id, flags),
  ).option('--turn <n>', 'the last turn to keep', number)
  add('trust', "trust this workspace's own tools and configuration", 'dsh trust', async (_, flags) =>
    (await load.sessions()).trust(flags),
  ).option('--revoke', 'take the trust back')
  return program
}

function addCommonFlags(program: Command): void {
  program
    .option('--preset <name>', 'code (default), standard, minimal, creator, or one of your own')
    .option('--profile <name>', 'the set of bundles to load')
    .option('--patch <file>', 'a layer of configuration; repeatable', repeated)
    .option('--dump-config', 'print the resulting configuration, and the layer behind each row')
    .option('--model <provider/name>', 'default: deepseek/deepseek-flash')
    .option('--base-url <url>', "the address of the model's API")
    .addOption(
      new Option('--mode <mode>', 'default: workspace-write').choices(['read-only', 'workspace-write', 'full-access']),
    )
    .addOption(new Option('--engine <engine>', 'what runs programs').choices(['isolated-vm', 'quickjs']))
    .option('--timeout <seconds>', "one program's wall time", number)
    .option('--max-steps <count>', 'stop a turn after this many requests', number)
    .option('--max-tokens <count>', 'stop a turn once it has used this many tokens', number)
    .option('--max-cost <amount>', 'stop a turn once it has cost this much', number)
    .option('--plan', 'stay read-only until you approve a plan')
    .option('--remote <url>', 'work on another machine: ssh://[user@]host[:port]/path')
    .option('--attach <file>', 'an image or a text file to send with the task; repeatable', repeated)
    .option('--mcp-config <file>', 'MCP servers, as mcpServers JSON; repeatable', repeated)
    .option('--trust', "load this workspace's own tools and configuration, this once")
    .option('--resume [id]', 'go on with a session, also in the middle of a program')
    .option('--continue', "go on with this workspace's newest conversation")
    .option('--json', 'print JSON')
}
