import { z } from 'zod'
import { parseJson } from '../../base/json.ts'
import type { Mode } from '../../seams/agent.ts'
import { type AgentProgram, eventsOf } from './program.ts'

// Each of these, left to the user's own Codex settings, could let a command out of the sandbox or onto the network.
const confined = [
  '--ignore-rules',
  '--config=approval_policy="never"',
  '--config=sandbox_workspace_write.network_access=false',
  '--config=sandbox_workspace_write.writable_roots=[]',
  '--config=web_search="disabled"',
]
const rights: Record<Mode, string[]> = {
  'read-only': ['--sandbox=read-only', ...confined],
  'workspace-write': ['--sandbox=workspace-write', ...confined],
  'full-access': ['--sandbox=danger-full-access'],
}

const count = z.number().default(0)
const started = z.object({ type: z.literal('thread.started'), thread_id: z.string() })
const said = z.object({
  type: z.literal('item.completed'),
  item: z.object({ type: z.literal('agent_message'), text: z.string() }),
})
const ended = z.discriminatedUnion('type', [
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
  z.object({
    type: z.literal('turn.completed'),
    usage: z.object({
      input_tokens: count,
      output_tokens: count,
      cached_input_tokens: count,
      cache_write_input_tokens: count,
    }),
  }),
])

export const codex: AgentProgram = {
  title: 'Codex',
  npmPackage: '@openai/codex',
  signIn: 'Run `codex login`, or name CODEX_API_KEY',
  widening: /^(-s|--dangerously-|--(sandbox|yolo|full-auto|approve-for-me|add-dir|trust)(=|$))/,

  async invoke({ prompt, mode, schema, file }) {
    const shape = schema ? [`--output-schema=${await file(JSON.stringify(schema))}`] : []
    return { args: ['exec', '--json', '--skip-git-repo-check', ...rights[mode], ...shape, '-'], input: prompt }
  },

  read(stdout) {
    const id = eventsOf(stdout, started)[0]?.thread_id
    const end = eventsOf(stdout, ended).at(-1)
    if (id === undefined || !end) return undefined
    const text = eventsOf(stdout, said).at(-1)?.item.text ?? ''
    if (end.type === 'turn.failed') {
      const { message } = end.error
      const signedOut = /401 Unauthorized|^Missing environment variable/.test(message)
      return { id, text, failure: { message, signedOut } }
    }
    const usage = {
      inputTokens: end.usage.input_tokens,
      outputTokens: end.usage.output_tokens,
      cacheReadTokens: end.usage.cached_input_tokens,
      cacheWriteTokens: end.usage.cache_write_input_tokens,
    }
    return { id, text, output: parseJson(text), usage }
  },
}
