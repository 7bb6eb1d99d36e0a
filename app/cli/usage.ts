import { InvalidArgumentError, Option, type OptionValues } from 'commander'
import { modes } from '../../seams/agent.ts'

export interface CommandSpec {
  /** Its words and its argument, as in `tools new <name>`. A parent comes before its subcommands. */
  usage: string
  about: string
  example: string
  options?: Option[]
  /** Whether it takes over the terminal. Any other command has stdout to itself: see protect-stdout.ts. */
  drawsScreen?(words: string[], flags: OptionValues): boolean
  /** Imports its code only now, so that `--help` loads nothing else. Gives the exit code. */
  // biome-ignore lint/suspicious/noExplicitAny: commander's values are untyped, and each command states its own
  run?(argument: any, flags: any, secondArgument?: string): Promise<number>
}

function parseNumber(text: string): number {
  if (text.trim() !== '' && Number.isFinite(Number(text)) && Number(text) >= 0) return Number(text)
  throw new InvalidArgumentError('Expected a number that is not negative.')
}

const flag = (flags: string, about: string): Option => new Option(flags, about)
const number = (flags: string, about: string): Option => flag(flags, about).argParser(parseNumber)
const repeated = (flags: string, about: string): Option =>
  flag(flags, `${about}; repeatable`).argParser((value, earlier: string[] = []) => [...earlier, value])

const mcpScope = (): Option =>
  flag('-s, --scope <scope>', 'user: all your projects; local: you, in this one; project: .mcp.json').choices([
    'user',
    'local',
    'project',
  ])

const runnerOptions = (): Option[] => [
  flag('--clones <folder>', 'where git URLs are cloned; by default $DSH_HOME-clones'),
  flag('--temporal <address>', "the HOST:PORT of a Temporal server, through which workers get a batch's tasks"),
  flag('--queue <name>', "Temporal's task queue; by default dsh"),
]

export const commonOptions = [
  flag('--preset <name>', 'code (default), standard, minimal, creator, or one of your own'),
  flag('--profile <name>', 'the set of bundles to load'),
  repeated('--patch <file>', 'a layer of configuration'),
  flag('--dump-config', 'print the resulting configuration, and the layer behind each row'),
  flag('--model <provider/name>', 'default: deepseek/deepseek-flash'),
  flag('--base-url <url>', "the address of the model's API"),
  flag('--mode <mode>', 'default: workspace-write').choices(modes),
  flag('--engine <engine>', 'what runs programs').choices(['isolated-vm', 'quickjs']),
  number('--timeout <seconds>', "one program's wall time"),
  number('--max-steps <count>', 'stop a turn after this many requests'),
  number('--max-tokens <count>', 'stop a turn once it has used this many tokens'),
  number('--max-cost <amount>', 'stop a turn once it has cost this much'),
  flag('--plan', 'stay read-only until you approve a plan'),
  flag('--remote <url>', 'work elsewhere: ssh://[user@]host[:port]/path or e2b://TEMPLATE/path'),
  repeated('--attach <file>', 'an image or a text file to send with the task'),
  repeated('--mcp-config <file>', 'MCP servers, as mcpServers JSON'),
  repeated('--openapi <name=file-or-url>', 'an OpenAPI document, as tools.NAME'),
  repeated('--add-dir <folder>', 'open another folder to the file tools, the sandbox and undo'),
  flag('--here', 'go on in this folder with a session whose own was moved'),
  flag('--trust', "load this workspace's own tools and configuration, this once"),
  flag('--resume [id]', 'go on with a session, also in the middle of a program'),
  flag('--continue', "go on with this workspace's newest conversation"),
  flag('--json', 'print JSON'),
  flag('--result', "print a task's outcome as one JSON object").conflicts('json'),
  flag('--schema <file>', 'end a task with an output that follows this JSON Schema'),
]

function isInteractive(words: string[], flags: OptionValues): boolean {
  const isForScript = flags.json || flags.result || flags.schema !== undefined
  return words.length === 0 && process.stdin.isTTY && process.stdout.isTTY && !isForScript
}

export const main: CommandSpec = {
  usage: '[task...]',
  about: 'A code-mode agent: the model writes programs, which are checked, run in an isolate and logged to the line.',
  example: 'dsh "rename calcTotal to cartTotal, then run the tests"',
  drawsScreen: isInteractive,
  async run(words, flags) {
    if (isInteractive(words, flags)) return (await import('../terminal/index.ts')).terminal(flags)
    return (await import('./commands/task.ts')).task(words, flags)
  },
}

export const commands: CommandSpec[] = [
  {
    usage: 'demo',
    about: 'do a task on an example, with a scripted model; needs no key',
    example: 'dsh demo',
    run: async (_, flags) => (await import('./commands/demo.ts')).demo(flags),
  },
  {
    usage: 'run [file]',
    about: 'run one program (- for stdin), with no model',
    example: 'echo "return 1 + 1" | dsh run -',
    options: [flag('--dry-run', 'change nothing, and print the diff')],
    run: async (file, flags) => (await import('./commands/run.ts')).run(file, flags),
  },
  {
    usage: 'web',
    about: 'open the web UI',
    example: 'dsh web --port 3081',
    options: [
      number('--port <port>', 'on 127.0.0.1; 0 takes any free one').default(3080),
      flag('--no-open', 'only print the address'),
    ],
    run: async (_, flags) => (await import('./commands/web.ts')).web(flags),
  },
  {
    usage: 'sdk',
    about: 'print the declarations of all tools',
    example: 'dsh sdk --prompt',
    options: [
      flag('--prompt', 'print what the model is shown'),
      flag('--write', 'write .dsh/sdk.d.ts and the other files that give an editor types'),
      flag('--watch', 'write it again whenever a tool changes'),
    ],
    run: async (_, flags) => (await import('./commands/sdk.ts')).sdk(flags),
  },
  {
    usage: 'tools',
    about: 'list the tools',
    example: 'dsh tools --json',
    run: async (_, flags) => (await import('./commands/sdk.ts')).listTools(flags),
  },
  {
    usage: 'tools new <name>',
    about: 'scaffold a tool and its test in .dsh/tools',
    example: 'dsh tools new word_count',
    options: [flag('--global', 'in $DSH_HOME/tools, for every workspace')],
    run: async (name, flags) => (await import('./commands/new-tool.ts')).newTool(name, flags),
  },
  {
    usage: 'tools call <name> [json]',
    about: 'call one tool with these arguments (- for stdin)',
    example: `dsh tools call word_count '{"text": "a b"}'`,
    run: async (name, flags, json) => (await import('./commands/tools.ts')).callTool(name, json, flags),
  },
  {
    usage: 'tools check',
    about: 'load every tool, and exit 1 if any is broken',
    example: 'dsh tools check --trust',
    run: async (_, flags) => (await import('./commands/tools.ts')).checkTools(flags),
  },
  {
    usage: 'sessions [text...]',
    about: "list this workspace's sessions, or those that hold a text",
    example: 'dsh sessions --search invoice',
    options: [
      flag('--search <text>', 'only those whose messages, programs or output hold this'),
      flag('--all', "every workspace's, and subagents' too"),
      number('--limit <count>', 'how many to list').default(50),
      flag('--delete <id>', 'delete one, with its stored values'),
      number('--delete-older-than <days>', 'delete those that have been idle this long'),
    ],
    run: async (text, flags) => (await import('./commands/sessions.ts')).listSessions(text, flags),
  },
  {
    usage: 'log [id]',
    about: "print a session's events as JSON lines",
    example: 'dsh log | grep tool/call',
    run: async (id, flags) => (await import('./commands/sessions.ts')).showLog(id, flags),
  },
  {
    usage: 'audit [id]',
    about: 'show each program, with its calls beside their lines',
    example: 'dsh audit --step 3',
    options: [
      number('--step <n>', "one call in full, with the program's variables; arrow keys step"),
      flag('--html <file>', 'write one self-contained page'),
      flag('--no-mask', 'leave secrets in the page'),
      flag('--all', 'unfold loops and long diffs'),
      flag('--tool <name>', 'only calls of this tool (a glob)'),
      flag('--status <status>', 'only calls that ended so').choices(['ok', 'error', 'denied', 'unknown']),
      flag('--path <path>', 'only calls on this file or folder (a glob)'),
    ],
    run: async (id, flags) => (await import('./commands/audit.ts')).audit(id, flags),
  },
  {
    usage: 'replay [id]',
    about: 'run the programs again from the log, touching nothing',
    example: 'dsh replay',
    run: async (id, flags) => (await import('./commands/audit.ts')).replay(id, flags),
  },
  {
    usage: 'undo [id]',
    about: 'revert the file changes of the last turn or program',
    example: 'dsh undo',
    options: [flag('--force', 'also overwrite files that have changed since, and revert uncertain changes')],
    run: async (id, flags) => (await import('./commands/sessions.ts')).undoSession(id, flags),
  },
  {
    usage: 'redo [id]',
    about: 'take the last undo back',
    example: 'dsh redo',
    options: [flag('--force', 'also overwrite files that have changed since')],
    run: async (id, flags) => (await import('./commands/sessions.ts')).redoSession(id, flags),
  },
  {
    usage: 'fork [id]',
    about: 'branch a session at a finished turn',
    example: 'dsh fork --turn 2',
    options: [number('--turn <n>', 'the last turn to keep')],
    run: async (id, flags) => (await import('./commands/sessions.ts')).fork(id, flags),
  },
  {
    usage: 'compact [id]',
    about: 'summarise a conversation now, to make room',
    example: 'dsh compact',
    run: async (id, flags) => (await import('./commands/compact.ts')).compact(id, flags),
  },
  {
    usage: 'models [provider]',
    about: 'list the models that an endpoint offers',
    example: 'dsh models ollama',
    run: async (provider, flags) => (await import('./commands/models.ts')).listModels(provider, flags),
  },
  {
    usage: 'mcp',
    about: 'manage MCP servers, or be one',
    example: 'dsh mcp list',
  },
  {
    usage: 'mcp add <name-and-command-or-url...>',
    about: 'add a server; put -- before a command that has flags',
    example: 'dsh mcp add memory -- npx -y @modelcontextprotocol/server-memory',
    options: [
      mcpScope(),
      flag('-t, --transport <kind>', 'by default, told from the command or URL').choices(['stdio', 'http', 'sse']),
      repeated('-e, --env <KEY=value>', "a variable for the server's process"),
      repeated('-H, --header <header>', 'as "Name: value"'),
      flag('--client-id <id>', 'an OAuth client that is registered already'),
      number('--callback-port <port>', "the port in that client's redirect address"),
    ],
    run: async (words, flags) => (await import('./commands/mcp-servers.ts')).add(words, flags),
  },
  {
    usage: 'mcp add-json <name-and-json...>',
    about: 'add a server from its JSON entry',
    example: `dsh mcp add-json notes '{"command":"notes-server"}'`,
    options: [mcpScope()],
    run: async (words, flags) => (await import('./commands/mcp-servers.ts')).addJson(words, flags),
  },
  {
    usage: 'mcp list',
    about: 'start the servers, and show the file and state of each',
    example: 'dsh mcp list --json',
    run: async (_, flags) => (await import('./commands/mcp-servers.ts')).list(flags),
  },
  {
    usage: 'mcp remove <name>',
    about: 'remove a server',
    example: 'dsh mcp remove memory',
    options: [mcpScope()],
    run: async (name, flags) => (await import('./commands/mcp-servers.ts')).remove(name, flags),
  },
  {
    usage: 'mcp login <name>',
    about: 'sign in to a server, or give the inputs that its entry asks for',
    example: 'dsh mcp login tracker',
    options: [flag('--no-open', 'only print the address')],
    run: async (name, flags) => (await import('./commands/mcp-servers.ts')).login(name, flags),
  },
  {
    usage: 'mcp logout <name>',
    about: "delete a server's OAuth tokens",
    example: 'dsh mcp logout tracker',
    run: async (name, flags) => (await import('./commands/mcp-servers.ts')).logout(name, flags),
  },
  {
    usage: 'mcp serve',
    about: 'offer run_code and find_tools to an MCP client over stdio',
    example: 'dsh mcp serve --mcp-config servers.json',
    run: async (_, flags) => (await import('./commands/mcp.ts')).serve(flags),
  },
  {
    usage: 'acp',
    about: 'serve an editor, such as Zed or a JetBrains IDE, over the Agent Client Protocol',
    example: 'dsh acp --mode read-only',
    run: async (_, flags) => (await import('./commands/acp.ts')).serveEditor(flags),
  },
  {
    usage: 'batch <file>',
    about: 'do many tasks, each in its own workspace and session',
    example: 'dsh batch migrate.yaml --jobs 8',
    options: [
      number('--jobs <count>', 'how many tasks at once: 4 by default, or 32 on workers'),
      flag('--dry-run', 'only run the programs, change nothing, and print the diffs'),
      flag('--tasks <names>', 'only these, separated by commas'),
      flag('--again <which>', 'start these afresh although they have finished').choices(['failed', 'all']),
      number('--total-tokens <count>', 'ask the model no more once the batch has used this many tokens'),
      number('--total-cost <amount>', 'ask the model no more once the batch has cost this much'),
      ...runnerOptions(),
      flag('--cancel', 'stop a batch that is with workers'),
    ],
    run: async (file, flags) => (await import('./commands/batch.ts')).batch(file, flags),
  },
  {
    usage: 'worker',
    about: 'do the tasks of batches that are given to Temporal',
    example: 'dsh worker --temporal 127.0.0.1:7233',
    options: [
      number('--jobs <count>', 'how many tasks at once').default(4),
      number('--grace <seconds>', 'how long running tasks may go on once it is told to stop').default(10),
      ...runnerOptions(),
    ],
    run: async (_, flags) => (await import('./commands/worker.ts')).worker(flags),
  },
  {
    usage: 'eval [suite]',
    about: 'run tasks under several presets, and compare success, requests and tokens',
    example: 'dsh eval --scripted',
    options: [
      flag('--presets <names>', 'separated by commas').default('code,standard'),
      flag('--scripted', "play the tasks' scripted solutions instead of asking a model"),
      flag('--record', "keep the model's replies beside the suite, as the solutions that --scripted plays"),
      flag('--tasks <names>', 'only these tasks or families, separated by commas'),
      number('--jobs <count>', 'how many runs at once').default(4),
      flag('--out <folder>', 'where results are kept; runs that have one there are not repeated'),
    ],
    run: async (suite, flags) => (await import('./commands/eval.ts')).evaluate(suite, flags),
  },
  {
    usage: 'trust [folder]',
    about: "trust this workspace's own tools and configuration, or another folder's",
    example: 'dsh trust',
    options: [flag('--revoke', 'take the trust back')],
    run: async (folder, flags) => (await import('./commands/trust.ts')).trust(folder || undefined, flags),
  },
  {
    usage: 'doctor',
    about: 'check the set-up, and say how to mend it',
    example: 'dsh doctor',
    run: async (_, flags) => (await import('./commands/doctor.ts')).doctor(flags),
  },
]
