// The flags that dsh batch and dsh worker share.
import { resolve } from 'node:path'
import { DshError } from '../../kernel/index.ts'
import { environmentOf } from '../../presets/configure.ts'
import type { Flags } from '../cli/commands/shared.ts'

export interface RunnerFlags extends Flags {
  jobs?: number
  clones?: string
  temporal?: string
  queue?: string
  grace?: number
}

export const defaultJobs = 4

type Misuse = [applies: unknown, message: string]

export function refuseFirst(misuses: Misuse[]): void {
  const misuse = misuses.find(([applies]) => applies)
  if (misuse) throw new DshError('usage', misuse[1])
}

export function refuseMisuse(flags: RunnerFlags, more: Misuse[] = []): void {
  const { jobs = defaultJobs } = flags
  refuseFirst([
    [!Number.isInteger(jobs) || jobs < 1, '--jobs takes a whole number, 1 or more.'],
    [flags.resume || flags.continue, 'Tasks resume by themselves: run the same command again.'],
    [flags.attach?.length, 'Only the prompt of each task is sent. Leave out --attach.'],
    [flags.plan, 'Nobody is there to approve a plan. Leave out --plan.'],
    [flags.remote, 'Each task names its own workspace. Leave out --remote.'],
    [flags.here, 'Each task names its own workspace. Leave out --here.'],
    [flags.temporal === '' || flags.queue === '', '--temporal and --queue cannot be empty.'],
    ...more,
  ])
}

/** Clones cannot be inside the home, which is hidden from every task. */
export function clonesFolder(flags: RunnerFlags): string {
  return resolve(flags.clones ?? `${environmentOf(flags).home}-clones`)
}
