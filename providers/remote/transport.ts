import type { Command, Process } from '../../seams/subprocess.ts'

/** How bash is started on a remote. All else is the same for every kind of remote. */
export interface Transport {
  readonly address: { url: string; host: string; path: string }
  /** What to tell the user when something goes wrong, each in whole sentences. */
  readonly advice: { unreachable: string; refused: string; busy: string }
  /** Runs the bash that serves the files. The connection lasts as long as it does. */
  connect(args: string[]): Promise<Process>
  /**
   * Runs bash as the leader of a process group, or on a terminal as the leader of its session. The process that this
   * gives only carries the input and output: its exit code means nothing, and killing it need not stop that bash.
   */
  session(args: string[], command: Command): Promise<Process>
}

const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`

/** The line with which a login shell turns into a bash that has these arguments. */
export const execBash = (args: string[]): string => `exec bash --norc ${args.map(quote).join(' ')}`
