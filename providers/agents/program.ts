import type { ZodType } from 'zod'
import { parseJson } from '../../base/json.ts'
import type { Mode } from '../../seams/agent.ts'
import type { Json } from '../../seams/json.ts'
import type { Usage } from '../../seams/llm.ts'
import type { Delegation } from '../../seams/subagents.ts'

export interface Job {
  prompt: string
  mode: Mode
  /** Its root is an object. */
  schema?: Delegation['output_schema']
  /** Puts text in a file that the program can read until it ends, and gives the path. */
  file(text: string): Promise<string>
}

/** What a program said of its run. */
export interface Report {
  id: string
  text: string
  output?: Json
  usage?: Usage
  failure?: { message: string; signedOut: boolean }
}

/** Another agent's non-interactive command line. */
export interface AgentProgram {
  title: string
  npmPackage: string
  signIn: string
  /** Flags that would give it more rights than the mode does. */
  widening: RegExp
  invoke(job: Job): Promise<{ args: string[]; input: string }>
  /** Nothing if the output holds no end of a run. */
  read(stdout: string): Report | undefined
}

/** The JSON lines of this shape. Others are skipped: new versions add events, and wrappers print banners. */
export function eventsOf<Event>(stdout: string, shape: ZodType<Event>): Event[] {
  const values = stdout.split('\n').flatMap((line) => parseJson(line) ?? [])
  return values.flatMap((value) => shape.safeParse(value).data ?? [])
}
