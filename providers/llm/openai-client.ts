import type OpenAI from 'openai'
import type { Endpoint } from './endpoint.ts'
import { Exchange } from './exchange.ts'

/** The client reads OpenAI's variables by itself. They apply to provider `openai` alone. */
export async function openaiClient({ endpoint, options }: Exchange): Promise<OpenAI> {
  const { default: Client } = await import('openai')
  const own = endpoint.provider === 'openai'
  return new Client({
    ...options,
    ...(!own && { organization: null, project: null }),
    // The client insists on a key. What is sent is in the headers.
    apiKey: 'unused',
    adminAPIKey: null,
    defaultHeaders: endpoint.clientHeaders(own ? undefined : 'OPENAI_CUSTOM_HEADERS'),
  })
}

interface ListedModel {
  id: string
  context_length?: number
  max_model_len?: number
  meta?: { n_ctx?: number }
  architecture?: { input_modalities?: string[] }
}

export interface Offered {
  name: string
  contextTokens?: number
  vision?: boolean
}

export function listModels(endpoint: Endpoint, signal: AbortSignal): Promise<Offered[]> {
  return Exchange.run(endpoint, signal, async (exchange) => {
    const { data } = await (await openaiClient(exchange)).get<{ data?: ListedModel[] | null }>('/models')
    // Ollama says null when it has no model.
    return (data === null ? [] : data)?.map((model) => ({
      name: model.id,
      contextTokens: tokenCount(model.context_length ?? model.max_model_len ?? model.meta?.n_ctx),
      vision: model.architecture?.input_modalities?.includes('image'),
    }))
  })
}

export function tokenCount(value: unknown): number | undefined {
  return Number.isInteger(Number(value)) && Number(value) > 0 ? Number(value) : undefined
}
