import { accessSync, constants, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { distFile } from '../../../base/dist.ts'
import { writeJsonFile } from '../../../base/user-files.ts'
import { codeOf, DshError, messageOf } from '../../../kernel/index.ts'
import { environmentOf } from '../../../presets/configure.ts'
import { runAll, type TaskHost, withTaskHost } from '../../batch/host.ts'
import { refuseFirst } from '../../batch/options.ts'
import { note } from '../../batch/progress.ts'
import { attempt, type Options, type Outcome } from '../../eval/attempt.ts'
import { plan, type Run } from '../../eval/plan.ts'
import { type Report, type Result, ratiosOf, reportText, totalsOf } from '../../eval/report.ts'
import { type Counter, tokenCounter } from '../../eval/scripted.ts'
import { readSuite, type Task } from '../../eval/suite.ts'
import { plain, plainJson } from '../../render/plain.ts'
import { print, warn } from '../../render/style.ts'
import { type Flags, interruption, withHarness } from './shared.ts'

interface EvalFlags extends Flags {
  presets?: string
  scripted?: boolean
  record?: boolean
  tasks?: string
  jobs?: number
  out?: string
}

export async function evaluate(suite: string | undefined, flags: EvalFlags): Promise<number> {
  const { scripted, record, jobs = 1, json } = flags
  const presets = namesIn(flags.presets ?? '')
  refuseMisuse(flags, presets)
  const { home } = environmentOf(flags)
  const out = outFolder(flags.out ?? join(home, 'eval'))
  const skip = [out, home]
  const tasks = chosen(await readSuite(suite ?? distFile('../examples/eval'), skip), flags.tasks)
  const counter = scripted ? await tokenCounter() : undefined
  // Set-up is judged in an empty folder, since the configuration of the current one applies to no run.
  const cwd = mkdtempSync(join(tmpdir(), 'dsh-eval-'))
  const runs = await withMode({ ...flags, cwd }, Boolean(scripted) && suite === undefined)
    .then((options) => plan(tasks, presets, options, out, { counter, record }))
    .finally(() => rmSync(cwd, { recursive: true }))
  const waiting = runs.filter((run) => !run.reused)
  const signal = interruption()
  note(
    `${scripted ? 'Scripted runs' : 'Runs'}: ${waiting.length} to do, ${runs.length - waiting.length} kept in ${out}`,
  )
  await withTaskHost({ ...flags, trust: false }, (host) => doRuns(waiting, jobs, host, skip, signal))

  const report = reportOf(runs, presets, counter)
  print(json ? plainJson(report) : plain(reportText(report)))
  if (signal.aborted) return 130
  return runs.every((run) => run.outcome?.success || run.outcome?.failedAsRecorded) ? 0 : 1
}

function namesIn(list: string): string[] {
  return [...new Set(list.split(',').map((name) => name.trim()))].filter(Boolean)
}

function chosen(tasks: Task[], list: string | undefined): Task[] {
  if (list === undefined) return tasks
  const known = [...new Set(tasks.flatMap(({ name, family }) => (family ? [family, name] : name)))]
  const names = namesIn(list)
  const unknown = names.find((name) => !known.includes(name))
  if (unknown || names.length === 0)
    throw new DshError('usage', `No task or family is named "${unknown ?? ''}". The names are ${known.join(', ')}.`)
  return tasks.filter(({ name, family }) => names.some((wanted) => wanted === name || wanted === family))
}

function refuseMisuse(flags: EvalFlags, presets: string[]): void {
  refuseFirst([
    [presets.length === 0, 'Name at least one preset, as in --presets code,standard.'],
    [flags.preset, 'dsh eval takes --presets, as in --presets code,standard.'],
    [!Number.isInteger(flags.jobs) || Number(flags.jobs) < 1, '--jobs takes a whole number, 1 or more.'],
    [flags.scripted && (flags.model || flags.baseUrl), '--scripted asks no model. Leave out --model and --base-url.'],
    [flags.scripted && flags.record, '--record asks a model, and --scripted asks none. Leave out one of them.'],
    [flags.resume || flags.continue, 'dsh eval resumes by itself: run the same command again.'],
    [flags.attach?.length, "dsh eval sends only each task's prompt. Leave out --attach."],
    [flags.remote, 'dsh eval works on local copies. Leave out --remote.'],
  ])
}

function outFolder(path: string): string {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 })
    accessSync(path, constants.W_OK)
    return realpathSync(path)
  } catch (error) {
    throw new DshError('usage', `Cannot keep results in ${path}: ${messageOf(error)}. Name a folder with --out.`)
  }
}

/** Nobody approves calls in a run, so without a sandbox commands are denied. The shipped scripts are ours to allow. */
async function withMode(options: Options, shipped: boolean): Promise<Options> {
  if (options.mode) return options
  const only = ['secrets', 'subprocess', 'sandbox']
  if (!(await withHarness({ ...options, only }, (harness) => harness.service('sandbox').problem()))) return options
  const effect = shipped ? 'the shipped scripts run with full access' : 'commands that need approval are denied'
  warn(`There is no shell sandbox here, so ${effect}. See dsh doctor.`)
  return shipped ? { ...options, mode: 'full-access' } : options
}

async function doRuns(runs: Run[], jobs: number, host: TaskHost, skip: string[], signal: AbortSignal): Promise<void> {
  let isModelDown = false
  await runAll(runs, jobs, signal, async (run) => {
    if (isModelDown) return
    const name = `${run.task.name} (${run.preset})`
    try {
      run.outcome = await attempt(run, host, skip, signal)
      writeJsonFile(run.file, resultOf(run, run.outcome))
      note(`${run.outcome.success ? 'passed' : 'FAILED'}  ${name}`)
    } catch (error) {
      if (signal.aborted) return
      warn(`${name} has no result. ${messageOf(error)}`)
      isModelDown ||= /^model-(transient|auth|quota)$/.test(codeOf(error) ?? '')
    }
  })
}

function resultOf({ task, preset, model }: Run, outcome: Outcome): Result {
  return { task: task.name, preset, model, sequential: task.sequential, family: task.family, ...outcome }
}

function reportOf(runs: Run[], presets: string[], counter?: Counter): Report {
  const results = runs.flatMap((run) => (run.outcome ? { ...resultOf(run, run.outcome), reused: run.reused } : []))
  const totals = totalsOf(results, presets)
  return {
    scripted: counter !== undefined,
    label: counter
      ? `Scripted: no model was asked, and the shipped solutions are model-written. Only requests and tokens compare the presets.\nTokens are ${counter.method}.`
      : `Model: ${[...new Set(runs.map((run) => run.model))].join(', ')}. Tokens and cache hits are as the provider reports them.`,
    runs: results,
    totals,
    ratios: ratiosOf(totals),
    unfinished: runs.filter((run) => !run.outcome).map(({ task, preset }) => ({ task: task.name, preset })),
  }
}
