// Reads what a hook answered, by Claude Code's rules: exit code 2 blocks, and exit code 0 may come with a decision as JSON.
import { z } from 'zod'
import { isObject, parseJson } from '../../base/json.ts'
import type { Collected } from '../../base/process-output.ts'
import { brief, cutMiddle } from '../../base/text.ts'
import { parseWith } from '../../base/user-files.ts'
import type { JsonObject } from '../../seams/json.ts'
import type { Hook } from './config.ts'

export interface HookAnswer {
  /** Why it blocks. */
  block?: string
  /** Why the user should be asked. */
  ask?: string
  /** Why the whole turn should end. */
  stop?: string
  /** For the model. */
  context?: string
  /** For the user. */
  warning?: string
  updatedInput?: JsonObject
}

const text = z.string().nullish()
const permission = {
  permissionDecision: z.enum(['allow', 'deny', 'ask']).nullish(),
  permissionDecisionReason: text,
  updatedInput: z.record(z.string(), z.json()).nullish(),
  additionalContext: text,
}
const output = z.looseObject({
  continue: z.boolean().nullish(),
  stopReason: text,
  systemMessage: text,
  decision: z.enum(['approve', 'allow', 'block', 'deny']).nullish(),
  reason: text,
  ...permission,
  hookSpecificOutput: z.looseObject(permission).nullish(),
})
const decisionKeys = ['continue', 'decision', 'permissionDecision', 'hookSpecificOutput']

/** The sandbox, Node, Python and the shell report these with exit code 1, which is otherwise a hook's own mild complaint. */
const didNotStart =
  /^bwrap: |Cannot find (module|package)|ModuleNotFoundError|SyntaxError|^Traceback \(most recent|(\bcd: .*|\.(ba)?sh): No such file or directory$/m
/** Python and the shell report these with exit code 2, which otherwise blocks. */
const lacksScript = /^\S+: (can't open file |0: cannot open ).*$/
/** A shell goes on after a command that it cannot find, so a guard that needs `jq` would pass everything. */
const lacksCommand = /^.*: (line )?\d+: (\S+: (command )?not found|\S*bin\/[\w.-]+: No such file or directory)$/m
const noReason = 'It gave no reason.'
const bound = (long: string): string => cutMiddle(long.trim(), 10_000, (missing) => `[${missing} characters cut]`)

/** Throws if the hook did not get as far as an answer, or gave one that is not understood. */
export function readAnswer(hook: Hook, { exitCode, timedOut, stdout, stderr }: Collected): HookAnswer {
  const complaint = bound(stderr.toString())
  if (timedOut) throw new Error(`It timed out after ${hook.timeoutMs / 1000} s.`)
  if (exitCode === 2 && lacksScript.test(complaint)) throw new Error(complaint)
  if (exitCode === 2) return { block: complaint || noReason }
  const printed = stdout.toString().trim()
  const json = printed.startsWith('{') ? printed : decisionAmongText(printed)
  const hasAnswered = hook.event === 'PreToolUse' ? json !== undefined : printed !== ''
  const lack = lacksCommand.exec(complaint)
  if (lack && !hasAnswered) throw new Error(lack[0])
  if (exitCode !== 0) {
    const ending = `It ended with ${exitCode === null ? 'a signal' : `exit code ${exitCode}`}. ${brief(complaint, 500)}`
    if (exitCode === null || exitCode >= 126 || didNotStart.test(complaint)) throw new Error(ending)
    return { warning: `The ${hook.event} hook ${brief(hook.command)} failed, which blocks nothing. ${ending}` }
  }
  if (json) return readDecision(parseWith(output, JSON.parse(json), 'Its answer'))
  return hook.event === 'UserPromptSubmit' && printed ? { context: bound(printed) } : {}
}

/** A script, or the tool that starts it, may print other lines around the decision. */
function decisionAmongText(printed: string): string | undefined {
  const fromLastBrace = printed.slice(printed.lastIndexOf('\n{') + 1)
  const json = fromLastBrace.slice(0, fromLastBrace.lastIndexOf('}') + 1)
  const value = parseJson(json)
  return isObject(value) && decisionKeys.some((key) => key in value) ? json : undefined
}

function readDecision(given: z.output<typeof output>): HookAnswer {
  const all = { ...given, ...given.hookSpecificOutput }
  for (const key of Object.keys(all)) {
    const meant = decisionKeys.find((known) => known.toLowerCase() === key.toLowerCase().replace(/[_-]/g, ''))
    if (meant && !(meant in all)) throw new Error(`Its answer has the key ${key}. Did you mean ${meant}?`)
  }
  const reason = bound(all.permissionDecisionReason || given.reason || noReason)
  const blocks = all.permissionDecision === 'deny' || given.decision === 'block' || given.decision === 'deny'
  return {
    block: blocks ? reason : undefined,
    ask: all.permissionDecision === 'ask' ? reason : undefined,
    stop: given.continue === false ? bound(given.stopReason || noReason) : undefined,
    context: all.additionalContext ? bound(all.additionalContext) : undefined,
    warning: given.systemMessage ? bound(given.systemMessage) : undefined,
    updatedInput: all.updatedInput ?? undefined,
  }
}
