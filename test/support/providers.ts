import { onTestFinished, vi } from 'vitest'
import { z } from 'zod'
import { defineTool } from '../../index.ts'
import type { Chunk, ModelRequest } from '../../seams/llm.ts'
import { open } from './harness.ts'
import { place } from './place.ts'
import { strictServer } from './strict-servers.ts'

const rows = {
  'chat-models': ['deepseek', 'gemini', 'openrouter', 'ollama', 'compat'],
  'responses-models': ['openai', 'azure'],
  'messages-models': ['anthropic', 'bedrock'],
}
export const providers = Object.values(rows).flat()

/** The real adapters, each with a made-up key and all pointed at one strict server. */
export async function withProviders(model: string, config: object = {}, pages: Record<string, object> = {}) {
  const server = await strictServer([], pages)
  onTestFinished(() => void vi.unstubAllEnvs())
  for (const name of ['deepseek', 'gemini', 'openrouter', 'openai', 'anthropic'])
    vi.stubEnv(`${name.toUpperCase()}_API_KEY`, `key-of-${name}`)
  vi.stubEnv('AZURE_OPENAI_API_KEY', 'key-of-azure')
  vi.stubEnv('AWS_ACCESS_KEY_ID', 'key-of-bedrock')
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'made-up-aws-secret')
  const entries = (names: string[]) =>
    Object.fromEntries(names.map((name) => [name, { baseUrl: server.url, ...config }]))
  const layer = Object.fromEntries(Object.entries(rows).map(([row, names]) => [row, { config: entries(names) }]))
  const here = place({ '../home/config.yaml': JSON.stringify({ ...layer, retry: { disabled: true } }) })
  const looked: string[] = []
  const look = defineTool({
    name: 'look',
    description: 'Looks.',
    input: z.object({ at: z.string().default('') }),
    output: z.number(),
    readOnly: true,
    run: ({ at }) => looked.push(at),
  })
  const opened = await open(here, { model, preset: 'standard', tools: [look] })
  const llm = opened.harness.service('llm')
  const chunks: Chunk[] = []

  /** One request, straight to an adapter. */
  function send(request: Partial<ModelRequest> = {}, signal = new AbortController().signal) {
    const whole: ModelRequest = {
      model,
      system: 'Help.',
      tools: [],
      vision: true,
      messages: [{ role: 'user', text: 'Go.' }],
      ...request,
    }
    return llm
      .adapter(whole.model)
      .stream(whole.model.replace(/^\w+\//, ''), whole, { signal, onChunk: (chunk) => chunks.push(chunk) })
  }
  const sent = () => server.requests.at(-1)?.body
  return { ...opened, ...server, llm, looked, chunks, send, sent }
}
