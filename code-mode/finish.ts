// Whether a program's answer may reach the user. A user must never read "the tests pass" from a program whose tests
// failed, so the answer is held back after anything went wrong that the model has not seen. The loop has further
// reasons of its own, in agent/model-calls.ts.
import { posix } from 'node:path'
import { argsOf, walk } from '../base/call-tree.ts'
import { isObject } from '../base/json.ts'
import { brief } from '../base/text.ts'
import type { Finish, ProgramError } from '../seams/code-runtime.ts'
import type { ProgramAnswer } from '../seams/events.ts'
import type { CallRecord } from '../seams/records.ts'
import type { Tool } from '../seams/tools.ts'
import { toolNamed } from '../tools/core/dispatcher.ts'
import { describeCommand, type EndedCommand } from './report/commands.ts'

export type Verdict = { answer: ProgramAnswer } | { heldBack: string }

interface Evidence {
  error?: ProgramError
  calls: CallRecord[]
  commands: EndedCommand[]
  tools: readonly Tool[]
}

/** What a program said about its calls, if it called `finish`. */
type Excuses = Partial<Pick<Finish, 'expected' | 'unsent'>>

export function decideAnswer(finish: Finish, evidence: Evidence): Verdict {
  const heldBack = reasonToDoubt(evidence, finish) ?? (finish.answer.trim() === '' ? 'it is empty' : undefined)
  if (heldBack) return { heldBack }
  const expected = standingFailures(evidence.commands).map(
    ({ command, failure }) => `${brief(command, 160)} (${failure})`,
  )
  return { answer: { text: finish.answer, ...(expected.length > 0 && { expected }) } }
}

/** What went wrong in a program that speaks against its answer, or against a result that it handed in. */
export function reasonToDoubt({ error, calls, commands, tools }: Evidence, finish: Excuses = {}): string | undefined {
  if (error) return 'the program failed'
  const bad = [...walk(calls)].find((record) => wentWrong(record, tools))
  if (bad) {
    const how = bad.result?.data.status === 'denied' ? 'was denied' : 'failed'
    const why = brief(bad.result?.data.error?.message ?? 'Its outcome is unknown.', 500)
    return `${bad.call.tool} ${how} at line ${bad.call.line}: ${why}`
  }
  const unsent = finish.unsent?.find(({ tool }) => !toolNamed(tools, tool)?.readOnly)
  if (unsent) return `${unsent.tool} failed at line ${unsent.line}: its arguments are not JSON`
  const isExpected = expectation(finish, calls)
  const unexpected = standingFailures(commands).find((command) => !isExpected(command))
  return unexpected && `a command failed, at ${describeCommand(unexpected)}`
}

/** A read that failed, such as that of a file which may not exist, is an ordinary way of looking. */
function wentWrong({ call, result }: CallRecord, tools: readonly Tool[]): boolean {
  const status = result?.data.status
  if (status === 'ok') return false
  return status !== 'error' || !toolNamed(tools, call.tool)?.readOnly
}

/** The failures that no later run of the same command, in the same folder, made good. */
function standingFailures(commands: EndedCommand[]): EndedCommand[] {
  const succeededLater = new Set<string>()
  const standing: EndedCommand[] = []
  for (const ended of commands.toReversed()) {
    const key = JSON.stringify([ended.command.trim(), posix.join(ended.workdir || '.', '/')])
    if (ended.failure === undefined) succeededLater.add(key)
    else if (!succeededLater.has(key)) standing.push(ended)
  }
  return standing.reverse()
}

/** A result names its own command, those that ran under its call, or the job that it came from. */
function expectation({ expected }: Excuses, calls: CallRecord[]): (command: EndedCommand) => boolean {
  const numbers = new Set(expected)
  const named = [...walk(calls.filter(({ call }) => call.n !== undefined && numbers.has(call.n)))]
  const ids = new Set(named.map(({ id }) => id))
  const jobs = new Set(named.filter(({ call }) => call.tool.startsWith('job_')).map(jobIdOf))
  return ({ call, job }) => ids.has(call) || (job !== undefined && jobs.has(job))
}

function jobIdOf(record: CallRecord): unknown {
  const args = argsOf(record)
  return isObject(args) ? args.id : undefined
}
