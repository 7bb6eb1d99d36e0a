import { z } from 'zod'
import type { Mode } from '../../seams/agent.ts'
import type { Usage } from '../../seams/llm.ts'
import { type AgentProgram, eventsOf } from './program.ts'

// Its shell has no sandbox that a flag can demand, so only full access has one. `--restricted` keeps the file tools
// in the workspace and ignores settings files, whose hooks and allow rules would otherwise apply.
const confined = ['--restricted', '--strict-mcp-config']
const rights: Record<Mode, string[]> = {
  'read-only': [...confined, '--permission-mode=dontAsk', '--tools=Read,Glob,Grep'],
  'workspace-write': [
    ...confined,
    '--permission-mode=acceptEdits',
    '--tools=Read,Glob,Grep,Edit,Write',
    '--disallowedTools=Edit(.dsh/**)',
  ],
  'full-access': ['--permission-mode=acceptEdits', '--allowedTools=Bash,Read,Edit,Write,WebFetch,WebSearch'],
}

const count = z.number().default(0)
const spending = z.object({
  inputTokens: count,
  outputTokens: count,
  cacheReadInputTokens: count,
  cacheCreationInputTokens: count,
  costUSD: count,
})
const result = z.object({
  type: z.literal('result'),
  subtype: z.string(),
  is_error: z.boolean(),
  session_id: z.string(),
  result: z.string().default(''),
  errors: z.array(z.string()).default([]),
  structured_output: z.json().optional(),
  api_error: z.string().nullish(),
  api_error_status: z.number().nullish(),
  modelUsage: z.record(z.string(), spending).default({}),
})

export const claudeCode: AgentProgram = {
  title: 'Claude Code',
  npmPackage: '@anthropic-ai/claude-code',
  signIn: 'Run `claude auth login`, or name ANTHROPIC_API_KEY',
  widening: /^--((allow-)?dangerously-|(permission-mode|allowed-?tools|tools|add-dir)(=|$))/i,

  invoke: async ({ prompt, mode, schema }) => ({
    args: [
      '-p',
      '--output-format=json',
      ...rights[mode],
      ...(schema ? [`--json-schema=${JSON.stringify(schema)}`] : []),
    ],
    // It would run a prompt that starts with a slash as one of its own commands.
    input: /^\s*\//.test(prompt) ? `Task:\n${prompt}` : prompt,
  }),

  read(stdout) {
    const end = eventsOf(stdout, result).at(-1)
    if (!end) return undefined
    const failure = {
      message: end.result || end.errors.join(' ') || end.subtype,
      signedOut: end.api_error === 'no_credential' || end.api_error_status === 401,
    }
    return {
      id: end.session_id,
      text: end.result,
      output: end.structured_output,
      usage: total(Object.values(end.modelUsage)),
      failure: end.is_error || end.subtype !== 'success' ? failure : undefined,
    }
  },
}

function total(models: z.output<typeof spending>[]): Usage | undefined {
  if (models.length === 0) return undefined
  const sum = (key: keyof z.output<typeof spending>): number => models.reduce((all, model) => all + model[key], 0)
  const cacheReadTokens = sum('cacheReadInputTokens')
  const cacheWriteTokens = sum('cacheCreationInputTokens')
  return {
    inputTokens: sum('inputTokens') + cacheReadTokens + cacheWriteTokens,
    outputTokens: sum('outputTokens'),
    cacheReadTokens,
    cacheWriteTokens,
    cost: sum('costUSD'),
  }
}
