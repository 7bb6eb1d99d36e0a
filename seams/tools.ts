import type { ZodType, z } from 'zod'
import type { Context, Disposer, Waterfall } from '../kernel/index.ts'
import type { Agent } from './agent.ts'
import type { Engine, ProgramError } from './code-runtime.ts'
import type { Answer, CallOutcome, Decision } from './events.ts'
import type { Json, JsonObject, JsonSchema } from './json.ts'
import type { Image, ToolOffer } from './llm.ts'
import type { CallRecord } from './records.ts'

/** A schema of any library that follows Standard Schema, such as zod 3, valibot or arktype. */
interface StandardSchema<Given = unknown, Parsed = unknown> {
  readonly '~standard': {
    readonly vendor: string
    readonly types?: { readonly input: Given; readonly output: Parsed } | undefined
  }
}

export type Schema = ZodType | StandardSchema | JsonSchema

// biome-ignore lint/suspicious/noExplicitAny: these types are known only from the generated SDK
type Untyped = any
type ArgsOf<Input> = Input extends ZodType
  ? z.output<Input>
  : Input extends StandardSchema<unknown, infer Parsed>
    ? Parsed
    : Untyped
type ResultOf<Output> = Output extends ZodType
  ? z.input<Output>
  : Output extends StandardSchema<infer Given>
    ? Given
    : unknown

/** Written as a method, so that a tool with its own arguments can stand in a list of any tools. */
type ApprovalTest<Args> = { test(args: Args): boolean | Promise<boolean> }['test']

export interface ToolContext {
  signal: AbortSignal
  /** The other tools, as a program has them. These calls go through the pipeline, and are logged under this one. */
  tools: Record<string, Untyped>
  /** Tells the user how the call is getting on. The model is not told, and it is not logged. */
  progress(text: string): void
}

/** A tool as its author writes it. */
export interface ToolDefinition<Input extends Schema = Schema, Output extends Schema = Schema> {
  name: string
  description: string
  input: Input
  output?: Output
  /** It changes nothing. Such calls overlap, run in read-only mode, and run again after a crash. */
  readOnly?: boolean
  /** Its calls may overlap with others although it is not read-only. */
  overlap?: boolean
  /** The user is asked before each call, or before those for which the function says so. */
  needsApproval?: boolean | ApprovalTest<ArgsOf<Input>>
  run(args: ArgsOf<Input>, context: ToolContext): ResultOf<Output> | Promise<ResultOf<Output>>
}

export interface Escalation {
  reason: string
  hosts?: string[]
  network?: boolean
  /** A port to expose on the host's loopback. */
  expose?: number
  paths?: string[]
}

/** What a call touches, for policy to judge. */
export interface Access {
  read?: string
  write?: string
  /** A shell command, which runs confined. */
  command?: string
  escalate?: Escalation
  /** It changes only the session's own state, so even read-only mode allows it. */
  harmless?: boolean
  /** It costs money, so a dry run denies it even if it is read-only. */
  costly?: boolean
  /** Why the call needs approval, whatever it touches. */
  ask?: string
  /** An approval covers this call alone. */
  once?: boolean
  /** The command goes on after the call has returned. */
  background?: boolean
  /** What "always" covers, if neither a path nor a command does. */
  subject?: string
}

/** A tool with all that the harness's own tools may declare. */
export interface Tool<Input extends Schema = Schema, Output extends Schema = Schema>
  extends Omit<ToolDefinition<Input, Output>, 'run'> {
  namespace?: string
  /** It acts only through the calls under it. Policy judges those, and after a crash it resumes from them. */
  composite?: boolean
  /** It comes from the user or a server, so a large catalog may leave it to be found by search. */
  added?: boolean
  /** The user's file that exports it. */
  definedIn?: string
  /** In code mode the model calls it directly, and programs cannot: it is left out of the SDK. */
  modelOnly?: boolean
  /** The shape that its results have had, if it declares none. */
  observed?: JsonSchema
  /** A user's tool or namespace of the same name hides it. Set it on every built-in that is added after a release. */
  givesWay?: boolean
  /** It writes one file, and syncs its own record of the change first. Such calls overlap as `WriteOrder` allows. */
  logsItsWrite?: boolean
  /** `call` is given when policy decides on one. */
  access?(args: ArgsOf<Input>, call?: Call): Access
  /** The diff that the call would make. */
  preview?(args: ArgsOf<Input>, call: Call): Promise<string>
  /** Settles a call that started and has no result: with a value, by running it again, or not at all. */
  recover?(args: ArgsOf<Input>, call: Call): Promise<{ value: ResultOf<Output> } | 'again' | undefined>
  /** The result as a model reads it. By default, JSON. */
  render?(value: ResultOf<Output>): string
  run(args: ArgsOf<Input>, context: ToolContext & { call: Call }): ResultOf<Output> | Promise<ResultOf<Output>>
}

/** The place of a file write among the writes that were submitted with it. */
export interface WriteOrder {
  /** Resolves once every earlier one has settled. */
  readonly earlier: Promise<unknown>
  /** Waits for the earlier ones if one of them is still writing this real path. */
  claim(path: string): Promise<unknown> | undefined
  /** Waits for the earlier ones, and keeps the later ones waiting until this one has settled. */
  alone(): Promise<unknown>
  /** Lets the next one begin, since all that is left of this one touches only this real path. Gives whether any overlaps. */
  release(path: string): boolean
}

/** A call on its way through the pipeline. */
export interface Call {
  /** The `seq` of its `tool/call` event. */
  readonly id: number
  /** `name`, or `namespace.name`. */
  readonly name: string
  readonly tool: Tool
  args: Json
  readonly agent: Agent
  readonly parent?: Call
  /** The tools as they were when its program or step began. */
  readonly tools: readonly Tool[]
  readonly line?: number
  /** A model wrote this very call: dsh's own, or that of an MCP client. */
  readonly byModel?: boolean
  readonly signal: AbortSignal
  /** Aborts when the call should stop waiting for approval, because its program has failed. */
  readonly withdrawn?: AbortSignal
  /** What the log holds of it, if it is being resumed. */
  readonly earlier?: CallRecord
  /** Set while it is a write that may overlap with others. */
  order?: WriteOrder
  /** Set once it may run. */
  decision?: Decision
  /** Remarks and pictures for the model. */
  readonly notes: string[]
  readonly images: Image[]
  /** The source, if the call runs a program. */
  source?: string
}

export interface CallRequest {
  name: string
  args: Json
  signal: AbortSignal
  withdrawn?: AbortSignal
  line?: number
  n?: number
  modelCallId?: string
  /** Another agent's model wrote it, so it has no `modelCallId`. */
  byModel?: boolean
  earlier?: CallRecord
  /** Told of the call once it is logged. */
  logged?(call: Call): void
}

/** Schedules calls as siblings, on the tools as they were when it was made. */
export interface Dispatcher {
  readonly tools: readonly Tool[]
  /** Rejects only if the log cannot be written. `json` is the value exactly as it was logged. */
  call(request: CallRequest): Promise<CallOutcome & { id: number; json?: string }>
}

export interface Tools {
  /** How much of a result the model is shown. */
  readonly outputChars: number
  register<Input extends Schema, Output extends Schema>(ctx: Context, tool: Tool<Input, Output>): Disposer
  /** Sorted by name. The same array until the tools change. */
  list(agent: Agent): readonly Tool[]
  /** Waits until every source of tools is up to date. */
  refresh(agent: Agent, signal?: AbortSignal): Promise<void>
  /** The tools that the model may call directly. */
  offered(agent: Agent): { offer: ToolOffer; tool: Tool }[]
  dispatcher(agent: Agent, parent?: Call): Dispatcher
  /** An outcome as a model reads it, bounded. */
  render(name: string, outcome: CallOutcome & { id: number }, agent: Agent): { text: string; isError: boolean }
  /** Loads the generator soon, so that a change to the tools does not wait for it. */
  warm(): void
  /** The declarations of these tools, and of `args` if there is a schema for it. */
  declare(tools: readonly Tool[], args?: JsonSchema): Promise<string>
}

export interface Outcome {
  ok: boolean
  value?: Json
  /** What the program gave to `finish`, unless that was held back. */
  answer?: string
  logs: string[]
  session: string
  engine: Engine
  error?: ProgramError
}

export interface Replay {
  /** `cut-off` is the same as far as the log goes. `not-run` is a program that was refused. */
  status: 'same' | 'cut-off' | 'not-run' | 'diverged'
  message?: string
  line?: number
  /** Printed, by call number and name. */
  variables?: Record<number, Record<string, string>>
}

export interface Programs {
  /** Runs a logged program again with no effect. With `inspectAt`, it gives the variables at those calls. */
  replay(record: CallRecord, signal: AbortSignal, inspectAt?: number[]): Promise<Replay>
  /**
   * Runs a program as a `run_code` call that no model made. `report` is what a model would be told, and
   * `remark` what the user should know about its answer.
   */
  run(
    agent: Agent,
    args: { code: string; description?: string; texts?: string[] },
    signal: AbortSignal,
    options?: Pick<CallRequest, 'byModel'>,
  ): Promise<{ outcome: Outcome; report: string; images?: Image[]; remark?: string }>
  /** Finishes the programs that a crash cut off. Gives the outcome of the session's last program. */
  resume(
    agent: Agent,
    signal: AbortSignal,
  ): Promise<{ outcome: Outcome; code: string; resumed: boolean; remark?: string } | undefined>
}

export interface Question {
  call: Call
  reason: string
  /** The text of the program's line. */
  source?: string
  diff?: string
  /** The answers, besides `once` and `no`, that make sense here. */
  lasting: ('program' | 'always')[]
  /** What else `always` can be kept for. `covers` is the prefix, or the hosts. */
  scopes?: { scope: 'prefix' | 'host'; covers: string }[]
  signal: AbortSignal
}

/** A question from the agent. Any text is an answer; `options` are suggestions. */
export interface UserQuestion {
  call: Call
  text: string
  options?: string[]
  signal: AbortSignal
}

export interface Approval {
  /** Asks whoever listens to `approval/ask`. With nobody to ask, it denies. `once` rules out lasting answers.
   * With `reaching`, the question is about hosts that the call's running command wants, until `signal` aborts.
   * `onlyEscalation` says that the call needs approval for nothing but its `escalate`. */
  request(
    call: Call,
    reason: string,
    options?: { once?: boolean; onlyEscalation?: boolean; reaching?: { hosts: string[]; signal: AbortSignal } },
  ): Promise<Decision>
  /** Runs something that waits for a person. */
  wait<Result>(call: Call, work: () => Promise<Result>): Promise<Result>
  /** How long calls under this one have waited for a person. */
  waitedMs(call: Call): number
}

declare module '../kernel/types.ts' {
  interface Services {
    tools: Tools
    programs: Programs
    approval: Approval
    /** Whether an agent is in plan mode. */
    'dsh:plan': { isOn(agent: Agent): boolean }
  }
  interface Events {
    /** Allows, asks or denies. To rewrite the arguments, answer with `args`. A listener that throws denies. */
    'tools/pre-execute': Waterfall<Call, Promise<Decision & { args?: Json }>>
    /** Sees the final arguments. Return a reason to deny the call; nothing overrules it. Every guard is asked. */
    'tools/guard'(call: Call): string | undefined | Promise<string | undefined>
    'tools/execute': Waterfall<Call, Promise<Json>>
    'tools/post-execute': Waterfall<{ call: Call; outcome: CallOutcome }, Promise<CallOutcome>>
    /** Is answered while a user's plugin listens to one of the four hooks above. */
    'tools/hooked'(): true
    /** What a running tool gave to `progress`. It is untrusted text, with no key masked. */
    'tools/progress'(call: Call, text: string): void
    /** The final outcome, just before it is logged. */
    'tools/result'(call: Call, outcome: CallOutcome): void
    'tools/offer': Waterfall<{ agent: Agent; tools: readonly Tool[] }, readonly Tool[]>
    /** A model called a tool that it was not offered. Answer with the call to make in its place. */
    'tools/unoffered'(agent: Agent, name: string, args: JsonObject): { name: string; args: JsonObject } | undefined
    'tools/refresh'(agent: Agent, signal?: AbortSignal): void | Promise<void>
    'tools/refreshed'(): void | Promise<void>
    'tools/changed'(): void
    /** Return nothing if there is no person to ask. Only the kinds `once`, `program` and `always` grant. */
    'approval/ask'(question: Question): Promise<Answer | undefined> | undefined
    'user/ask'(question: UserQuestion): Promise<string | undefined> | undefined
  }
}
