import { existsSync } from 'node:fs'
import { fullName, isRunCode } from '../../base/calls.ts'
import { warningOnce } from '../../base/guidance.ts'
import { nearest } from '../../base/nearest.ts'
import type { Context } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { Policy } from '../../seams/policy.ts'
import { describeRule, type Rules, toolMatches } from './rules.ts'

/** One file of rules serves every preset and front end, so a rule may name one of these while it is not offered. */
export const builtinToolNames = [
  ...['read', 'write', 'edit', 'glob', 'grep', 'read_image', 'read_output', 'str_replace_editor'],
  ...['bash', 'job_start', 'job_output', 'job_kill'],
  ...['terminal_open', 'terminal_send', 'terminal_read', 'terminal_close'],
  ...['definition', 'references', 'hover', 'diagnostics'],
  ...['subagent', 'subagent_send', 'subagent_interrupt', 'submit_result', 'report_to_parent'],
  ...['plugin_tree', 'plugin_write', 'plugin_mount', 'plugin_unmount', 'load_changes', 'save_tool', 'find_tools'],
  ...['llm', 'web_fetch', 'web_search', 'skill', 'todo_write', 'ask_user', 'exit_plan_mode'],
]

/** Warns of each rule that matches no tool, once the tools that load late have had their turn. */
export function reportUnmatchedRules(ctx: Context, rules: Rules): void {
  const policy: Policy = {
    unmatchedRules: (agent) => [
      ...unmatchedRules(agent, rules),
      ...misplacedRules(agent, rules),
      ...miswrittenCommands(rules),
    ],
  }
  ctx.provide('dsh:policy', policy)
  const warn = warningOnce(ctx)
  let refreshing: Agent | undefined
  ctx.on('tools/refresh', (agent) => {
    // A subagent may have been given only some of the tools.
    if (!agent.parent) refreshing = agent
  })
  ctx.on('tools/refreshed', () => {
    if (refreshing) for (const message of policy.unmatchedRules(refreshing)) warn(message)
    refreshing = undefined
  })
}

function unmatchedRules(agent: Agent, rules: Rules): string[] {
  const named = (['deny', 'ask', 'allow'] as const).flatMap((kind) =>
    rules[kind].flatMap((rule) => (rule.tool ? [{ kind, rule, pattern: rule.tool }] : [])),
  )
  if (named.length === 0) return []
  // Rules judge the calls that a program makes, and not run_code itself.
  const tools = (agent.ctx.get('tools')?.list(agent) ?? []).filter((tool) => !isRunCode(tool))
  const names = [...tools.map(fullName), ...builtinToolNames]
  const unlisted: string[] = []
  agent.ctx.emit('tools/unlisted', unlisted)
  const namespaces = [...new Set([...tools.flatMap(({ namespace }) => namespace ?? []), ...unlisted])]
  return named
    .filter(({ kind, pattern }) => !names.some((name) => toolMatches(pattern, name, kind)))
    .filter(({ pattern }) => !unlisted.some((namespace) => mightMatchIn(namespace, pattern)))
    .map(({ kind, rule, pattern }) => {
      const guess = nearest(pattern.replace(/^(mcp__|tools\.)/, ''), [
        ...namespaces.map((name) => `${name}.*`),
        ...names,
      ])
      return `The ${kind} rule ${describeRule(rule)} matches no tool, so it has no effect. The nearest is ${guess}.`
    })
}

/** In .gitignore a leading slash means the top of the project. In a rule it means the top of the disk. */
function misplacedRules({ ctx }: Agent, rules: Rules): string[] {
  const environment = ctx.get('environment')
  if (!environment || environment.remote) return []
  return (['deny', 'ask'] as const).flatMap((kind) =>
    rules[kind].flatMap((rule) => {
      const top = /^\/[^/]+/.exec(rule.path ?? '')?.[0]
      if (!top || existsSync(top) || !existsSync((rule.from ?? environment.cwd) + top)) return []
      const fix = `For the workspace's own, write path: ${JSON.stringify(`.${rule.path}`)}`
      return `The ${kind} rule ${describeRule(rule)} has an absolute path, and there is no ${top}. ${fix}`
    }),
  )
}

/** A rule names the first words of one command, so these forms match less than their author meant, or nothing. */
function miswrittenCommands(rules: Rules): string[] {
  return (['deny', 'ask'] as const).flatMap((kind) =>
    rules[kind].flatMap((rule) => {
      const { command = '' } = rule
      const lead = `The ${kind} rule ${describeRule(rule)}`
      if (/\s(&&|\|\|?)\s|;\s/.test(command)) return `${lead} has several commands. Write a rule for each.`
      // After `run`, as in `npm run deploy:*`, the colon is part of a script's name.
      if (!command.endsWith(':*') || /\brun \S+$/.test(command)) return []
      return `${lead} matches only a word with a colon. For any arguments, write: ${command.slice(0, -2)}`
    }),
  )
}

/** Judges by the part of the pattern before its first wildcard, since the tools' own names are not known. */
function mightMatchIn(namespace: string, pattern: string): boolean {
  const prefix = `${namespace}.`.toLowerCase()
  const [literal = '', ...afterWildcards] = pattern.toLowerCase().split(/[*?[{(]/)
  return literal.startsWith(prefix) || (afterWildcards.length > 0 && prefix.startsWith(literal))
}
