import type { Json } from '../../seams/json.ts'
import type { ModelFacts } from '../../seams/llm.ts'
import { type Discover, fromCompat, fromList, fromOllama } from './discovery.ts'
import type { Vendor } from './endpoint.ts'

export interface ChatVendor extends Vendor {
  facts?(name: string): ModelFacts
  discover?: Discover
  /** The request's fields for an effort, if not `reasoning_effort`. */
  effort?(effort: string): object
  /** The limit of an answer when the user sets none, if the server's own is too low. */
  maxTokens?(name: string, effort: string | undefined): number | undefined
  /** The models that cache a prompt only if the request has `cache_control`. */
  cachesOnRequest?: RegExp
  /** Every assistant message must have its reasoning under this name. Otherwise it goes back as it came. */
  reasoningField?: string
  /** The `extra_content` for a call that came without any, as from another model. */
  unsigned?: Json
  /** How to give a local server more context. */
  enlarge?: string
  /** The size of the context is settled only when the first request loads the model. */
  loadsLate?: boolean
}

export const chatVendors: Record<string, ChatVendor> = {
  deepseek: {
    baseUrl: 'https://api.deepseek.com',
    keyVariables: ['DEEPSEEK_API_KEY'],
    facts: (name) => ({ contextTokens: /flash|v4/.test(name) ? 1_000_000 : 128_000, vision: name.includes('flash') }),
    effort: (effort) =>
      effort === 'none'
        ? { thinking: { type: 'disabled' } }
        : { thinking: { type: 'enabled' }, reasoning_effort: effort },
    // Without thinking the server stops at 8K, which cuts off a program that writes a long file. With it, at 64K.
    maxTokens: (name, effort) => (effort === 'none' && /flash|v4/.test(name) ? 64_000 : undefined),
    reasoningField: 'reasoning_content',
  },
  gemini: {
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    facts: () => ({ contextTokens: 1_000_000, vision: true }),
    unsigned: { google: { thought_signature: 'skip_thought_signature_validator' } },
  },
  openrouter: {
    baseUrl: 'https://openrouter.ai/api/v1',
    keyVariables: ['OPENROUTER_API_KEY'],
    discover: fromList,
    cachesOnRequest: /^~?anthropic\//,
    effort: (effort) => ({ reasoning: { effort } }),
  },
  ollama: {
    baseUrl: 'http://127.0.0.1:11434',
    complete: (url) => (new URL(url).pathname === '/' ? `${url}/v1` : url),
    keyVariables: ['OLLAMA_API_KEY'],
    keyOptional: true,
    discover: fromOllama,
    enlarge: 'Ollama cuts the rest without a word. Start it with OLLAMA_CONTEXT_LENGTH=64000 or more.',
    loadsLate: true,
  },
  compat: {
    keyVariables: ['COMPAT_API_KEY'],
    keyOptional: true,
    discover: fromCompat,
    enlarge: 'Start the server with more: --ctx-size for llama.cpp, --max-model-len for vLLM.',
  },
}
