import { fullName } from '../../base/calls.ts'
import { claudeNamesOf } from '../../base/claude-tool-names.ts'
import { describeIgnored } from '../../base/front-matter.ts'
import { warningOnce } from '../../base/guidance.ts'
import { type Definition, readDefinitions } from '../../base/markdown-folders.ts'
import { chooseModel } from '../../base/model-choice.ts'
import { misspelling } from '../../base/nearest.ts'
import { commandName, keepRegistered } from '../../base/prompt-commands.ts'
import { brief } from '../../base/text.ts'
import { definePlugin } from '../../kernel/index.ts'
import type { Delegation } from '../../seams/subagents.ts'
import type { Call, Tool } from '../../seams/tools.ts'

interface NamedAgent {
  name: string
  description: string
  file: string
  instructions: string
  tools?: string[]
  disallowed: string[]
  model?: string
  ignored?: string
}

type Warn = (message: string) => void

/** Offers each file in `.dsh/agents` and `.claude/agents` as a provider: `spawn`, with the file's prompt, tools and model. */
export default definePlugin({
  name: 'named-agents',
  inject: ['subagents', 'fs', 'subprocess', 'environment'],
  apply(ctx) {
    const warn = warningOnce(ctx)
    let agents: NamedAgent[] = []
    const offer = keepRegistered((agent: NamedAgent) => {
      const spawn = ctx.subagents.get?.('spawn')
      if (!spawn) return undefined
      if (ctx.subagents.get?.(agent.name))
        return void warn(`${agent.file} is skipped: the name ${agent.name} is taken.`)
      return ctx.subagents.register(ctx, agent.name, {
        ...spawn,
        description: agent.description,
        run(request, call) {
          if (agent.ignored) warn(agent.ignored)
          const role = {
            name: agent.name,
            instructions: agent.instructions,
            model: chooseModel(agent, call.agent, warn),
          }
          return spawn.run({ ...request, tools: chooseTools(agent, request, call, warn), role }, call)
        },
      })
    })

    ctx.on('tools/refresh', async (reader) => {
      // A subagent has only tools that its parent has, so the declaration must not change under it.
      if (reader.parent) return
      const found = (await readDefinitions(ctx, reader, 'agents', warn)).flatMap((each) => agentOf(each, warn) ?? [])
      agents = [...new Map(found.map((agent) => [agent.name, agent])).values()]
      await offer(agents)
    })
    ctx.on('setup/list', (entries) => {
      for (const { name, file, ignored } of agents) entries.push({ kind: 'subagent', name, file, ignored })
    })
  },
})

function agentOf({ file, stem, markdown }: Definition, warn: Warn): NamedAgent | undefined {
  const description = markdown.text('description')
  if (!description) return void warn(`${file} is skipped: its front matter has no description.`)
  return {
    name: commandName(markdown.text('name') ?? stem).slice(0, 64),
    description: brief(description, 300),
    file,
    instructions: markdown.body,
    tools: markdown.list('tools'),
    disallowed: ['disallowedTools', 'disallowed-tools', 'disallowed_tools'].flatMap((key) => markdown.list(key) ?? []),
    model: markdown.text('model'),
    ignored: describeIgnored(file, markdown, ['skills', 'memory', 'maxTurns', 'isolation', 'background']),
  }
}

/** Whether an entry of a file's list means this tool, in the words of dsh or of Claude Code. */
function means(entry: string, tool: Tool): boolean {
  const server = tool.namespace === undefined ? [] : [tool.namespace, `mcp__${tool.namespace}`]
  return entry === '*' || [fullName(tool), ...claudeNamesOf(tool), ...server].includes(entry.replace(/__\*$/, ''))
}

/** Only tools that the caller has. `Bash(git:*)` cannot be kept to its pattern, so it gives nothing and forbids all of Bash. */
function chooseTools(agent: NamedAgent, request: Delegation, { tools }: Call, warn: Warn): string[] | undefined {
  if (!agent.tools && agent.disallowed.length === 0) return request.tools
  const unknown = agent.tools?.filter((entry) => !tools.some((tool) => means(entry, tool))) ?? []
  if (unknown.length > 0) warn(`${agent.file}: the subagent goes without ${unknown.join(', ')}: there is no such tool.`)
  const lists = (entries: string[] | undefined, tool: Tool): boolean =>
    entries?.some((entry) => means(entry, tool)) ?? true
  const forbidden = agent.disallowed.map((entry) => meantBy(entry.replace(/\(.*/s, ''), tools, agent.file, warn))
  return tools
    .filter((tool) => tool.name === 'read_output' || (lists(agent.tools, tool) && lists(request.tools, tool)))
    .filter((tool) => !lists(forbidden, tool))
    .map(fullName)
}

/** A misspelt entry would forbid nothing, so it forbids the tool that it is close to. */
function meantBy(entry: string, tools: readonly Tool[], file: string, warn: Warn): string {
  if (tools.some((tool) => means(entry, tool))) return entry
  const meant = misspelling(entry, [...new Set([...tools.flatMap(claudeNamesOf), ...tools.map(fullName)])])
  if (meant) warn(`${file}: there is no tool ${entry} to disallow, so ${meant} is disallowed.`)
  return meant ?? entry
}
