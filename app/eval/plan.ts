import { join } from 'node:path'
import { readJsonFile } from '../../base/user-files.ts'
import { DshError } from '../../kernel/index.ts'
import manifest from '../../package.json' with { type: 'json' }
import { configure, environmentOf } from '../../presets/configure.ts'
import { digestOf } from '../batch/task.ts'
import { withHarness } from '../cli/commands/shared.ts'
import { type Attempt, type Options, type Outcome, outcomeSchema } from './attempt.ts'
import { readRecording, recorder, recordingFile, replayer } from './recording.ts'
import { type Counter, player, scriptedModel } from './scripted.ts'
import type { Task } from './suite.ts'

/** One task under one preset. */
export interface Run extends Attempt {
  preset: string
  model: string
  /** Where its result is kept. The name changes with anything that could change the result. */
  file: string
  outcome?: Outcome
  reused: boolean
}

/** Finds every fault of set-up before the first run starts. With a counter, the runs are scripted. */
export async function plan(
  tasks: Task[],
  presets: string[],
  given: Options,
  out: string,
  { counter, record }: { counter?: Counter; record?: boolean },
): Promise<Run[]> {
  const runs: Run[] = []
  for (const preset of presets) {
    const options = { ...given, preset, ...(counter && { model: scriptedModel }) }
    const rows = await configure(options, environmentOf({ ...options, trust: false }))
    const model = counter ? scriptedModel : await readyModel(options)
    for (const task of tasks) {
      const solution = counter && solutionOf(task, preset, counter)
      const inputs: unknown[] = [manifest.version, task.digest, preset, model, rows, given.trust, counter?.method]
      if (solution?.recording) inputs.push(solution.recording)
      const key = digestOf(inputs).slice(0, 16)
      const file = join(out, `${`${task.name}-${preset}`.replace(/[^\w-]+/g, '_').slice(0, 120)}-${key}.json`)
      const standIn = record
        ? (scratch: string) => recorder(recordingFile(task, preset), model, scratch)
        : solution?.standIn
      const outcome = record ? undefined : savedOutcome(file)
      runs.push({ task, preset, model, options, standIn, file, outcome, reused: outcome !== undefined })
    }
  }
  return runs.sort((a, b) => tasks.indexOf(a.task) - tasks.indexOf(b.task))
}

/** A recording takes the place of the steps in the task. */
function solutionOf(task: Task, preset: string, counter: Counter): Pick<Attempt, 'standIn'> & { recording?: object } {
  const recording = readRecording(task, preset)
  if (recording) return { recording, standIn: (scratch) => replayer(recording, counter, scratch) }
  const steps = Object.hasOwn(task.scripted, preset) ? task.scripted[preset] : undefined
  if (steps) return { standIn: () => player(steps, counter) }
  throw new DshError(
    'usage',
    `Task ${task.name} has no scripted solution for ${preset}. Add one, make one with --record, or leave that preset out.`,
  )
}

/** Throws if the model cannot be used, as when its key is missing. */
function readyModel(options: Options): Promise<string> {
  return withHarness(options, (harness) => {
    const llm = harness.service('llm')
    llm.adapter(llm.model)
    return llm.model
  })
}

function savedOutcome(file: string): Outcome | undefined {
  try {
    return readJsonFile(file, outcomeSchema)
  } catch {
    // A damaged result is no result: the run is done again.
    return undefined
  }
}
