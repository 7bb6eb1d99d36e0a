import { existsSync } from 'node:fs'
import { codeOf, DshError } from '../../../kernel/index.ts'
import { Budget, type Limits, type Spending } from '../../batch/budget.ts'
import { readBatchFile } from '../../batch/file.ts'
import { runAll, type TaskHost, withTaskHost } from '../../batch/host.ts'
import { clonesFolder, defaultJobs, type RunnerFlags, refuseMisuse } from '../../batch/options.ts'
import { type Again, BatchPlan, batchIdOf } from '../../batch/plan.ts'
import { previewTask } from '../../batch/preview.ts'
import { note, progressOf } from '../../batch/progress.ts'
import { assertReady } from '../../batch/readiness.ts'
import { adviceOn, type Row, reportJson, reportText } from '../../batch/report.ts'
import { readResult, resultWith, taskFile } from '../../batch/results.ts'
import { runTask } from '../../batch/run-task.ts'
import type { Assignment, Task } from '../../batch/task.ts'
import { readSubmission } from '../../batch/temporal/submission.ts'
import { diffLines } from '../../render/pieces.ts'
import { plain, plainJson } from '../../render/plain.ts'
import { painter, print, warn } from '../../render/style.ts'
import { interruption, noteEngine } from './shared.ts'

export interface BatchFlags extends RunnerFlags {
  tasks?: string
  again?: Again
  totalTokens?: number
  totalCost?: number
  cancel?: boolean
}

export async function batch(file: string, flags: BatchFlags): Promise<number> {
  refuseMisuse(flags, [
    [flags.dryRun && flags.temporal, 'A dry run happens on this machine. Leave out --temporal.'],
    [
      (flags.queue || flags.cancel) && !flags.temporal,
      '--queue and --cancel are for a batch on workers. Add --temporal ADDRESS.',
    ],
  ])
  // The preset of a batch for workers need not exist on this machine.
  return withTaskHost({ ...flags, dryRun: false, preset: flags.temporal ? undefined : flags.preset }, async (host) => {
    const tasks = chosen(await readTasks(file, flags, host), flags.tasks)
    if (!flags.temporal) noteEngine(host.harness)
    if (flags.dryRun) return preview(tasks, flags, host)
    const release = holdBatch(file, host)
    try {
      const plan = new BatchPlan(host.harness.environment.home, file)
      const wasInterrupted = await (flags.temporal ? runOnWorkers : runHere)(plan, tasks, flags, host)
      if (!wasInterrupted && !flags.cancel) plan.endRun(tasks, flags.again)
      const rows = tasks.map((task) => rowOf(task, plan))
      print(flags.json ? plainJson(reportJson(rows)) : plain(reportText(rows)))
      for (const line of adviceOn(rows)) note(line)
      return exitCodeOf(rows, wasInterrupted)
    } finally {
      release?.()
    }
  })
}

function readTasks(file: string, flags: BatchFlags, { harness }: TaskHost): Promise<Task[]> {
  // Types depend on each workspace's tools, so they are checked when a task runs.
  const syntaxError = async (code: string) => harness.service('codeRuntime').syntaxError?.(code)
  let plan: BatchPlan | undefined
  function needsFolder(name: string): boolean {
    plan ??= new BatchPlan(harness.environment.home, file)
    const isChosen = flags.tasks === undefined || namesIn(flags.tasks).includes(name)
    return !flags.temporal && isChosen && !plan.hasFinished(name)
  }
  return readBatchFile(file, { needsFolder, syntaxError })
}

const namesIn = (list: string): string[] => list.split(',').map((name) => name.trim())

function chosen(tasks: Task[], list: string | undefined): Task[] {
  if (list === undefined) return tasks
  const names = tasks.some(({ name }) => name === list) ? [list] : namesIn(list)
  const unknown = names.find((name) => !tasks.some((task) => task.name === name))
  if (unknown !== undefined) throw new DshError('usage', `--tasks: no task is named "${unknown}".`)
  return tasks.filter(({ name }) => names.includes(name))
}

function holdBatch(file: string, { harness }: TaskHost): (() => void) | undefined {
  try {
    return harness.service('sessions').hold?.(`batch-${batchIdOf(file)}`)
  } catch (error) {
    throw codeOf(error) === 'session-locked' ? new DshError('busy', `Another dsh is running ${file}.`) : error
  }
}

function assign(plan: BatchPlan, tasks: Task[], again?: Again): Assignment[] {
  const { assignments, edited } = plan.assign(tasks, again)
  const finished = tasks.length - assignments.length
  const skipped = finished > 0 ? `, ${finished} finished earlier (--again repeats them)` : ''
  note(
    `Tasks: ${assignments.length} to do${edited > 0 ? `, of which ${edited} changed after they ran` : ''}${skipped}.`,
  )
  return assignments
}

const limitsOf = (flags: BatchFlags): Limits => ({ tokens: flags.totalTokens, cost: flags.totalCost })

function spentSoFar({ home, keys }: BatchPlan): [string, Spending][] {
  return keys.map((key) => [key, readResult(home, key) ?? { tokens: 0, cost: 0 }])
}

/** Gives whether the user interrupted it. */
async function runHere(plan: BatchPlan, tasks: Task[], flags: BatchFlags, host: TaskHost): Promise<boolean> {
  const submission = readSubmission(plan)
  if (submission)
    throw new DshError('usage', `This batch was given to workers. To follow it, add --temporal ${submission.address}.`)
  const toDo = tasks.filter((task) => plan.isToDo(task, flags.again))
  await assertReady(toDo, flags, warn)
  const assignments = assign(plan, tasks, flags.again)
  const signal = interruption()
  const budget = new Budget(limitsOf(flags), spentSoFar(plan))
  const options = { host, settings: flags, clones: clonesFolder(flags), budget, signal }
  const report = progressOf(assignments.length)
  await runAll(assignments, flags.jobs ?? defaultJobs, signal, async (assignment) => {
    report(assignment.task.name, await runTask(assignment, options))
  })
  return signal.aborted
}

async function runOnWorkers(plan: BatchPlan, tasks: Task[], flags: BatchFlags, host: TaskHost): Promise<boolean> {
  const { followOnWorkers } = await import('../../batch/temporal/client.ts')
  return followOnWorkers(plan, flags, host.harness, () => ({
    assignments: assign(plan, tasks, flags.again),
    limits: limitsOf(flags),
    spent: new Map(spentSoFar(plan)),
  }))
}

function rowOf(task: Task, plan: BatchPlan): Row {
  const key = plan.keyOf(task)
  const result = (key && readResult(plan.home, key)) || resultWith({ status: 'unfinished' })
  const diff = key && taskFile(plan.home, key, 'diff')
  return { name: task.name, result, diff: diff && existsSync(diff) ? diff : undefined }
}

async function preview(tasks: Task[], flags: BatchFlags, host: TaskHost): Promise<number> {
  const signal = interruption()
  const withProgram = tasks.filter(({ program }) => program !== undefined)
  const previews = new Map<Task, Omit<Row, 'name'>>()
  const report = progressOf(withProgram.length)
  await runAll(withProgram, flags.jobs ?? defaultJobs, signal, async (task) => {
    const previewed = await previewTask(task, { host, settings: flags, signal })
    previews.set(task, previewed)
    report(task.name, previewed.result)
  })
  const notRun = { result: resultWith({ status: 'unfinished' }) }
  const rows = tasks.map((task): Row => ({ name: task.name, ...(previews.get(task) ?? notRun) }))
  const paint = painter(process.stdout)
  for (const { name, diff } of flags.json ? [] : rows)
    if (diff) print([paint(`# ${name}`, 'bold'), ...diffLines(diff, paint)].join('\n'))
  print(flags.json ? plainJson(reportJson(rows)) : plain(reportText(rows)))
  warn('Dry run: only programs were run, and nothing was changed. No check was run and no model was asked.')
  return exitCodeOf(
    rows.filter((_, at) => tasks[at]?.program !== undefined),
    signal.aborted,
  )
}

function exitCodeOf(rows: Row[], wasInterrupted: boolean): number {
  if (wasInterrupted) return 130
  return rows.every(({ result }) => result.status === 'passed') ? 0 : 1
}
