// What a server says of its own models.
import type { ModelFacts } from '../../seams/llm.ts'
import type { Endpoint } from './endpoint.ts'
import { Exchange } from './exchange.ts'
import { listModels, openaiClient, tokenCount } from './openai-client.ts'

export type Discover = (endpoint: Endpoint, name: string, signal: AbortSignal) => Promise<Partial<ModelFacts>>

/** Asks at a path beside `/v1`. Gives nothing if the server has no such path. */
function ask<Answer>(
  endpoint: Endpoint,
  path: string,
  signal: AbortSignal,
  body?: object,
): Promise<Answer | undefined> {
  const url = endpoint.address.replace(/\/v1$/, '') + path
  return Exchange.run(endpoint, signal, async (exchange) =>
    (await openaiClient(exchange)).request<Answer>({ method: body ? 'post' : 'get', path: url, body }),
  ).catch(() => undefined)
}

export const fromList: Discover = async (endpoint, name, signal) => {
  const models = await listModels(endpoint, signal)
  const named = (wanted: string): (typeof models)[number] | undefined => models.find((model) => model.name === wanted)
  // A suffix such as `:nitro` picks a route, and a server with one model answers to any name.
  const model = named(name) ?? named(name.replace(/:\w+$/, '')) ?? (models.length === 1 ? models[0] : undefined)
  return { contextTokens: model?.contextTokens, vision: model?.vision }
}

/** vLLM gives the size in its list, and llama.cpp under `/props`. */
export const fromCompat: Discover = async (endpoint, name, signal) => {
  const listed = await fromList(endpoint, name, signal)
  if (listed.contextTokens) return listed
  type Props = { default_generation_settings?: { n_ctx?: number }; modalities?: { vision?: boolean } }
  const props = await ask<Props>(endpoint, '/props', signal)
  return { contextTokens: tokenCount(props?.default_generation_settings?.n_ctx), vision: props?.modalities?.vision }
}

/** Only a loaded model has its true size. Until then there is its own setting, or the most that it can take. */
export const fromOllama: Discover = async (endpoint, name, signal) => {
  type Shown = { parameters?: string; capabilities?: string[]; model_info?: object }
  const [running, shown] = await Promise.all([
    ask<{ models?: { name: string; context_length?: number }[] }>(endpoint, '/api/ps', signal),
    ask<Shown>(endpoint, '/api/show', signal, { model: name }),
  ])
  const loaded = running?.models?.find((model) => [name, `${name}:latest`].includes(model.name))
  const set = /^num_ctx\s+(\d+)/m.exec(shown?.parameters ?? '')?.[1]
  const most = Object.entries(shown?.model_info ?? {}).find(([key]) => key.endsWith('.context_length'))?.[1]
  return {
    contextTokens: tokenCount(loaded?.context_length ?? set ?? most),
    vision: shown?.capabilities?.includes('vision'),
  }
}
