// Reads `hooks.json`, which has the shape of the `hooks` key in Claude Code's settings. A file that is not understood
// stops dsh, because going on without it would leave its guards off.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import { isObject } from '../../base/json.ts'
import { parseJsonc } from '../../base/jsonc.ts'
import { misspelling } from '../../base/nearest.ts'
import { trustedFolders } from '../../base/projects.ts'
import { parseWith, readUserText } from '../../base/user-files.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { Environment } from '../../seams/environment.ts'

const events = [
  'PreToolUse',
  'PostToolUse',
  'PostToolUseFailure',
  'UserPromptSubmit',
  'Stop',
  'SubagentStop',
  'Notification',
] as const
export type HookEvent = (typeof events)[number]

export interface Hook {
  event: HookEvent
  matcher: RegExp
  /** The matcher as it was written. */
  matcherText: string
  command: string
  /** If it has these, `command` is a program, and no shell reads either. */
  args?: string[]
  timeoutMs: number
  file: string
  /** The value of `$CLAUDE_PROJECT_DIR`, if it is not the workspace. */
  project?: string
}

const handler = z
  .looseObject({
    type: z.string().default('command'),
    command: z.string().min(1).optional(),
    args: z.array(z.string()).optional(),
    timeout: z.number().positive().max(2_000_000).default(60),
  })
  .refine(({ type, command }) => type !== 'command' || command !== undefined, 'it needs a command')
const group = z.looseObject({ matcher: z.string().nullish(), hooks: z.array(handler) })
/** The events may stand under `hooks`, as in a copy of the whole settings file, or at the top. */
const hooksFile = z.preprocess(
  (value) => (isObject(value) && 'hooks' in value ? value.hooks : value),
  z.record(z.string(), z.array(group)),
)

export function readHooks(environment: Environment, warn: (message: string) => void): Hook[] {
  const projects = new Map<string, string | undefined>([[join(environment.home, 'hooks.json'), undefined]])
  for (const folder of trustedFolders(environment))
    projects.set(join(folder, '.dsh/hooks.json'), environment.remote ? undefined : folder)
  return [...projects].flatMap(([file, project]) => readFile(file, warn).map((hook) => ({ ...hook, project })))
}

function readFile(file: string, warn: (message: string) => void): Hook[] {
  if (!existsSync(file)) return []
  const settings = parseJsonc(readUserText(file), file)
  // This reaches no further than its own file, so that a workspace cannot turn off the user's guards.
  if (isObject(settings) && settings.disableAllHooks === true) {
    warn(`${file}: its hooks do not run, because it sets disableAllHooks.`)
    return []
  }
  const content = parseWith(hooksFile, settings, file)
  const hooks: Hook[] = []
  for (const [name, groups] of Object.entries(content)) {
    const event = events.find((known) => known === name)
    if (!event) {
      const meant = name === 'SubagentStart' ? undefined : misspelling(name, [...events])
      if (meant) throw new DshError('config-invalid', `${file}: Unknown event ${name}. Did you mean ${meant}?`)
      warn(`${file}: hooks on ${name} are not supported, and do not run.`)
      continue
    }
    for (const { matcher, hooks: handlers } of groups) {
      const matcherText = matcher?.trim() ?? ''
      for (const { type, command, args, timeout, ...rest } of handlers) {
        const ignored = ['if', 'async'].filter((key) => key in rest)
        if (ignored.length > 0) warn(`${file}: a ${event} hook runs without regard to its ${ignored.join(', ')}.`)
        if (type === 'command' && command)
          hooks.push({
            event,
            matcher: compileMatcher(matcherText, file),
            matcherText,
            command,
            args,
            timeoutMs: timeout * 1000,
            file,
          })
        else warn(`${file}: a ${event} hook of type ${type} does not run. Only the type command is supported.`)
      }
    }
  }
  return hooks
}

/** The names in a matcher such as `Edit|Write`. A regular expression has none. */
export function plainNamesIn(matcher: string): string[] {
  return /^[\w\s|,-]+$/.test(matcher) ? matcher.split(/[\s|,]+/).filter(Boolean) : []
}

/** Plain names, such as `Edit|Write`, match exactly. Anything else is a regular expression. */
function compileMatcher(text: string, file: string): RegExp {
  if (text === '' || text === '*') return /^/
  const names = plainNamesIn(text)
  if (names.length > 0) return new RegExp(`^(${names.join('|')})$`)
  try {
    if (/^\w+\([^|)]*[\s:][^|)]*\)$/.test(text))
      throw new Error('A matcher sees the name of a tool, not its arguments.')
    return new RegExp(text)
  } catch (error) {
    throw new DshError('config-invalid', `${file}: The matcher ${text} is not valid. ${messageOf(error)}`)
  }
}
