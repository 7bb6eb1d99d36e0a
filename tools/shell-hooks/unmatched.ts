// A hook whose matcher fits no tool never runs, and its author would believe that it guards something.
import { fullName } from '../../base/calls.ts'
import { claudeNamesOf } from '../../base/claude-tool-names.ts'
import { warningOnce } from '../../base/guidance.ts'
import { misspelling } from '../../base/nearest.ts'
import type { Context } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import { builtinToolNames } from '../policy/unmatched.ts'
import { type Hook, plainNamesIn } from './config.ts'

/** Warns once of each such matcher, after the tools that load late have had their turn. */
export function reportUnmatchedHooks(ctx: Context, hooks: Hook[]): void {
  const onTools = hooks.filter(({ event }) => event.includes('ToolUse'))
  if (onTools.length === 0) return
  const warn = warningOnce(ctx)
  let refreshing: Agent | undefined
  ctx.on('tools/refresh', (agent) => {
    // A subagent may have been given only some of the tools.
    if (!agent.parent) refreshing = agent
  })
  ctx.on('tools/refreshed', () => {
    if (refreshing) for (const message of unmatchedHooks(refreshing, onTools)) warn(message)
    refreshing = undefined
  })
}

function unmatchedHooks(agent: Agent, hooks: Hook[]): string[] {
  const tools = [...builtinToolNames.map((name) => ({ name })), ...(agent.ctx.get('tools')?.list(agent) ?? [])]
  const names = tools.flatMap((tool) => [...claudeNamesOf(tool), fullName(tool)])
  const unlisted: string[] = []
  agent.ctx.emit('tools/unlisted', unlisted)
  return hooks.flatMap(({ matcher, matcherText, file }) => {
    // The tools of a server that has not answered are not known.
    if (unlisted.some((server) => matcherText.includes(server) || matcherText.includes('mcp__.'))) return []
    // A list may well name a tool that only Claude Code has, so beside a name that fits only a slip is reported.
    const slips = plainNamesIn(matcherText).flatMap((name) => {
      const meant = names.includes(name) ? undefined : misspelling(name, names)
      return meant ? `${file}: ${name} in a matcher names no tool. Did you mean ${meant}?` : []
    })
    if (slips.length > 0 || names.some((name) => matcher.test(name))) return slips
    return `${file}: The matcher ${matcherText} names no tool, so its hooks do not run.`
  })
}
