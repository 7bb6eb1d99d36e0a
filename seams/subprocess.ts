import type { Readable, Writable } from 'node:stream'
import type { Waterfall } from '../kernel/index.ts'
import type { Mode } from './agent.ts'
import type { Session } from './session.ts'
import type { Call } from './tools.ts'

export interface Command {
  argv: string[]
  cwd: string
  /** Added to an environment from which dsh's keys are removed. */
  env?: Record<string, string>
  /** Without it, the process reads an empty input. */
  stdin?: boolean
  /** Its output goes to real pipes, which it can open again as /dev/stdout and /dev/stderr. */
  pipes?: boolean
  /** Runs it on a terminal of this size. All its output is then on stdout. */
  terminal?: { columns: number; rows: number }
}

export interface Process {
  stdin?: Writable
  stdout: Readable
  stderr: Readable
  /** Null if a signal ended it. Rejects if it could not start. */
  exited: Promise<number | null>
  /** Kills its whole process group. */
  kill(): void
}

export interface Subprocess {
  /** The process does not outlive dsh. Start reading its output in the same tick, or a quick exit loses it. */
  spawn(command: Command): Promise<Process>
}

export interface Destination {
  /** As a URL has it: in lower case, and an IPv6 address in brackets. */
  hostname: string
  port: number
}

export interface Route {
  /** The addresses that were checked. There are none if the name is not known here. */
  addresses: string[]
  isPrivate: boolean
}

/** Puts a command on its session's loopback, with a proxy as the way out. */
export interface NetworkLink {
  session: Session
  /** Rejects if the command may not connect. `signal` aborts when the command ends. */
  route(destination: Destination, signal: AbortSignal): Promise<Route>
  /** A port that is to answer on the host's loopback too. */
  expose?: number
  /** Told why, if the link cannot be made. */
  warn(message: string): void
}

export interface Confinement {
  /** Folders and files that may be written. */
  writable: string[]
  /** Among those, what may not be changed or created. */
  protected: string[]
  /** What may not be read. */
  hidden: string[]
  network: boolean
  /** It applies if `network` is false. */
  link?: NetworkLink
  /** Whether the command gets the workspace's lasting caches. Otherwise its caches are in the private /tmp. */
  caches?: boolean
  /** Folders that the command may write under another name. */
  mounts?: { from: string; to: string }[]
  /** Files that the command sees with more text at their end, and cannot write. Only Linux can do this. */
  extended?: { path: string; text: string }[]
}

export interface Confined {
  command: Command
  /** Await it once the command has ended. It may give a list of notes for the model. */
  release(): unknown
  /** Reports a protected path that has lost its guard. Call the result before `release`. */
  watch?(report: (path: string) => void): () => void
}

/** The folder that confined commands have for temporary files. */
export interface PrivateTmp {
  /** The real path behind an absolute one that means the private /tmp. A link may lead it out of the folder. */
  resolve(path: string): string | undefined
  holds(real: string): boolean
  exists(real: string): boolean
  /** What commands call a real path. */
  nameOf(real: string): string
}

export interface Sandbox {
  tmp?: PrivateTmp
  /** Runs a real command in the sandbox, and gives what went wrong, if anything did. */
  trial?(): Promise<string | undefined>
  /** Why commands cannot be confined here, with what to do about it, or nothing. */
  problem(): Promise<string | undefined>
  /** Whether a confined git can save harmless settings, although its configuration is protected. */
  savesGitSettings?(): boolean
  confine(command: Command, confinement: Confinement): Promise<Confined>
}

declare module '../kernel/types.ts' {
  interface Services {
    subprocess: Subprocess
    sandbox: Sandbox
  }
  interface Events {
    /** One of the agent's commands, jobs or terminals has started. A listener may read its output along. */
    'shell/started'(call: Call, child: Process): void
    /** Confines a command that belongs to no call, with no network. Nothing if there is no sandbox. */
    'shell/confine'(command: Command, mode: Mode): Promise<Confined | undefined>
    /** Wraps the start of a process that runs the agent's own commands. The sandbox is applied here. */
    'shell/spawn': Waterfall<{ call: Call; command: Command }, Promise<Process>>
  }
}
