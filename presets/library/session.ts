// A session as the library hands it out. Every rule is the controller's: this only checks arguments and shapes results.
import { z } from 'zod'
import { CallTree } from '../../base/call-tree.ts'
import { DshError } from '../../kernel/index.ts'
import type { Answer, SessionEvent } from '../../seams/events.ts'
import type { Json } from '../../seams/json.ts'
import type { Usage } from '../../seams/llm.ts'
import type { Outcome, Question } from '../../seams/tools.ts'
import type { SessionController } from '../../session/controller.ts'
import type { Undone } from '../../session/undo.ts'
import { type Audit, auditOf } from '../../session/views/audit.ts'
import { TurnTally } from '../../session/views/turn-summary.ts'
import { bundles } from '../bundles.ts'
import { assertType, checkOptionKeys } from './options.ts'

export interface AskOptions {
  signal?: AbortSignal
  /** Gets each event of this turn as it is logged, with keys masked. */
  onEvent?(event: SessionEvent): void
}

export interface RunOptions {
  signal?: AbortSignal
  /** The program's global `texts`. */
  texts?: string[]
}

export interface AskResult {
  text: string
  session: string
  /** What this turn spent, its subagents included. */
  usage: Usage
}

/** `tool` and `args` are those of `call`. */
export type Approver = (
  question: Question & { tool: string; args: Json },
) => Answer | undefined | Promise<Answer | undefined>

const inputSchema = z.object({
  code: z.string().describe('The body of an async TypeScript function.'),
  texts: z.array(z.string()).optional().describe('Raw strings that the program reads as texts[0], …'),
  description: z.string().optional().describe('What the program does, in a few words.'),
})

/** Code mode as one tool in another agent's loop. */
export interface CodeTool {
  description: string
  inputSchema: typeof inputSchema
  /** Gives the report that dsh's own model would read. A program that fails is a report too. */
  execute(input: z.input<typeof inputSchema>, options?: { abortSignal?: AbortSignal }): Promise<string>
}

export interface DshSession {
  readonly id: string
  /** Gives the model a task. Throws a DshError if the turn does not finish. */
  ask(task: string, options?: AskOptions): Promise<AskResult>
  /** Runs one program. A program that fails is an outcome, not an exception. */
  run(code: string, options?: RunOptions): Promise<Outcome>
  asTool(): Promise<CodeTool>
  /** Each program, with its calls and their lines. */
  audit(): Promise<Audit>
  /** Reverts the file changes of the last turn or program that made any. */
  undo(options?: { force?: boolean }): Promise<Pick<Undone, 'restored' | 'removed' | 'remaining'>>
  /** Opens a copy of this session, as it was after its last finished turn or program. */
  fork(): Promise<DshSession>
  /** Stops what is running, and resolves once it has stopped. The log stays. */
  close(): Promise<void>
}

export function librarySession(
  controller: SessionController,
  { open, close }: { open(id: string): Promise<DshSession>; close(): Promise<void> },
): DshSession {
  const { id, harness } = controller
  return {
    id,
    close,
    ask: (task, options) => ask(controller, task, options),
    run: (code, options) => run(controller, code, options),
    asTool: () => asTool(controller),
    async audit() {
      const audit = auditOf(id, new CallTree(controller.events()).roots)
      return JSON.parse(harness.service('secrets').mask(JSON.stringify(audit)))
    },
    async undo(options = {}) {
      checkOptionKeys(options, ['force'], 'The argument of undo')
      const undone = await controller.undo({ force: options.force === true })
      return { restored: [], removed: [], remaining: [], ...undone }
    },
    fork: async () => open(controller.fork()),
  }
}

function assertText(text: unknown, what: string): void {
  if (typeof text !== 'string')
    throw new DshError('usage', `Expected ${what} as a string, and received ${typeof text}.`)
}

export async function run(controller: SessionController, code: string, options: RunOptions = {}): Promise<Outcome> {
  checkOptionKeys(options, ['signal', 'texts'], 'The options for a program')
  assertText(code, 'a program')
  const { signal, texts } = options
  return (await controller.run({ code, ...(texts !== undefined && { texts }) }, { signal })).outcome
}

export async function ask(controller: SessionController, task: string, options: AskOptions = {}): Promise<AskResult> {
  checkOptionKeys(options, ['signal', 'onEvent'], 'The options for a task')
  assertText(task, 'a task')
  const { signal, onEvent } = options
  assertType(typeof onEvent === 'function', 'onEvent', onEvent, 'a function')
  signal?.throwIfAborted()
  const { mask } = controller.harness.service('secrets')
  const tally = new TurnTally()
  // An async listener's promise is passed on, so that its rejection is a warning and does not end the process.
  const follow = (event: SessionEvent): unknown => {
    tally.add(event)
    return onEvent?.(JSON.parse(mask(JSON.stringify(event))))
  }
  const { reason, text, message, code } = await controller.ask({ text: task }, { signal, onEvent: follow })
  if (reason !== 'done') throw new DshError(code ?? `turn-${reason}`, message ?? `The turn was ${reason}.`)
  return { text, session: controller.id, usage: tally.summary(new Map()).usage }
}

async function asTool(controller: SessionController): Promise<CodeTool> {
  const { harness, agent } = controller
  if (!harness.ctx.get('codePrompt'))
    throw new DshError('usage', "asTool offers code mode, which this preset turns off. Use preset 'code'.")
  await harness.service('rows').layer('as a tool', { rows: bundles.embedded })
  await harness.service('tools').refresh(agent)
  const { text } = await harness.service('codePrompt').read(agent)
  return {
    description: `Run a TypeScript program that calls the tools below. You get back what it prints and returns.\n\n${text}`,
    inputSchema,
    async execute({ code, texts, description }, options) {
      const args = { code, ...(texts && { texts }), ...(description && { description }) }
      const { report } = await controller.run(args, { signal: options?.abortSignal, byModel: true })
      return harness.service('secrets').mask(report)
    },
  }
}
