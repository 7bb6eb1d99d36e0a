import { definePlugin } from '../../kernel/index.ts'
import type { ModelFacts } from '../../seams/llm.ts'
import { configFor, Endpoint, type Vendor } from './endpoint.ts'
import { Exchange } from './exchange.ts'
import { listModels, openaiClient } from './openai-client.ts'
import { readResponse, responsesBody } from './responses-wire.ts'

const vendors: Record<string, Vendor> = {
  openai: { baseUrl: 'https://api.openai.com/v1', urlVariable: 'OPENAI_BASE_URL', keyVariables: ['OPENAI_API_KEY'] },
  azure: {
    urlVariable: 'AZURE_OPENAI_ENDPOINT',
    complete: (url) => (url.endsWith('/v1') ? url : `${url.replace(/\/openai$/, '')}/openai/v1`),
    keyVariables: ['AZURE_OPENAI_API_KEY'],
  },
}

export default definePlugin({
  name: 'responses-models',
  inject: ['llm', 'secrets', 'environment'],
  config: configFor(vendors),
  apply(ctx, config) {
    for (const [provider, vendor] of Object.entries(vendors)) {
      const endpoint = new Endpoint(ctx, provider, vendor, config[provider])
      ctx.llm.register(ctx, provider, {
        assertReady: () => endpoint.assertReady(),
        keyVariable: () => endpoint.keyVariable,
        list: (signal) => listModels(endpoint, signal),
        describe: async (name) => factsOf(name),
        stream: (name, request, { signal, onChunk, sessionId }) =>
          Exchange.run(endpoint, signal, async (exchange) => {
            const client = await openaiClient(exchange)
            return readResponse(
              await client.responses.create(responsesBody(name, request, sessionId)),
              endpoint,
              onChunk,
            )
          }),
      })
    }
  },
})

function factsOf(name: string): ModelFacts {
  const contextTokens = /^gpt-[5-9](?!.*chat)/.test(name) ? 272_000 : 128_000
  return { contextTokens, vision: !/^(gpt-3|gpt-oss|o[13]-mini)/.test(name) }
}
