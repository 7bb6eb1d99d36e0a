// Finds the sandbox's refusals in what a command printed, and gives the model a note on each kind.
//
// Errors reach stdout too, after `2>&1` or from a test runner. But so does a log that is merely printed, and a note
// holds back `finish`. So stdout counts only if the command failed or sent its errors there, and of a command that does
// nothing but print files, only that program's own complaints count.
import { perSession } from '../../base/sessions.ts'
import type { Context } from '../../kernel/index.ts'
import type { Call } from '../../seams/tools.ts'
import { hintsFor } from './hints.ts'

interface Output {
  id?: unknown
  exitCode?: unknown
  stdout?: unknown
  stderr?: unknown
}

const mergesStreams = /2>\s*(&1|\/dev\/stdout)|\|&|&>/
const printsFiles = /^(cat|head|tail|grep|rg|sed|awk|jq|nl|sort|uniq|cut|diff|git (diff|show|log|grep|blame))(?=\s|$)/
const printsNoFile = /^(cd|echo|printf|ls|wc|true|false|exit)(?=\s|$)/
/** A line that only mentions an error, as the name of a passing test may, has none of these. */
const looksLikeError = /: |error|errno|failed/i

/** The command of each confined job, by the job's id. */
const jobsOf = perSession(() => new Map<unknown, string>())

export function noteRefusals(ctx: Context, confinedCalls: WeakSet<Call>): void {
  ctx.on('tools/post-execute', ({ call, outcome }, next) => {
    const output = (outcome.value ?? {}) as Output
    const command = confinedCalls.has(call) ? (call.tool.access?.(call.args).command ?? '') : jobCommand(call)
    if (command === undefined) return next()
    if (call.name === 'job_start') jobsOf(call.agent.session).set(output.id, command)
    const fromStderr = typeof output.stderr === 'string' ? hintsFor(output.stderr) : []
    call.notes.push(...new Set([...fromStderr, ...hintsFor(errorsInStdout(command, output))]))
    return next()
  })
}

function jobCommand({ name, args, agent }: Call): string | undefined {
  if (name !== 'job_output' && name !== 'job_kill') return undefined
  return jobsOf(agent.session).get((args as Output | null)?.id)
}

function errorsInStdout(command: string, { stdout, exitCode }: Output): string {
  if (typeof stdout !== 'string') return ''
  const failed = typeof exitCode === 'number' && exitCode !== 0
  if (!failed && !mergesStreams.test(command)) return ''
  const lines = stdout.slice(-10_000).split('\n')
  const parts = simpleCommands(command)
  if (!parts.every((part) => printsFiles.test(part) || printsNoFile.test(part)))
    return lines.filter((line) => failed || looksLikeError.test(line)).join('\n')
  const speakers = parts.map((part) => `${part.split(/\s/)[0]}: `)
  if (parts.some((part) => part.includes('>'))) speakers.push('bash: ')
  if (speakers.includes('git: ')) speakers.push('error: ', 'fatal: ')
  return lines.filter((line) => speakers.some((speaker) => line.startsWith(speaker))).join('\n')
}

/** A rough split is enough, because it decides only whether a note is given. */
function simpleCommands(command: string): string[] {
  return command
    .replace(/'[^']*'|"[^"]*"|\d?>&\d/g, '')
    .split(/[;&|\n]/)
    .map((part) => part.trim())
    .filter(Boolean)
}
