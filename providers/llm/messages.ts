import type Anthropic from '@anthropic-ai/sdk'
import { codeOf, DshError, definePlugin } from '../../kernel/index.ts'
import type { ModelAdapter } from '../../seams/llm.ts'
import { configFor, Endpoint, type Needs, type Vendor } from './endpoint.ts'
import { Exchange } from './exchange.ts'
import { readMessage } from './messages-reply.ts'
import { messagesBody } from './messages-request.ts'

const anthropic: Vendor = {
  baseUrl: 'https://api.anthropic.com',
  urlVariable: 'ANTHROPIC_BASE_URL',
  complete: (url) => url.replace(/\/v1$/, ''),
  keyVariables: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
}
// Without a key, the client signs with AWS credentials.
const bedrock: Vendor = {
  urlVariable: 'ANTHROPIC_BEDROCK_BASE_URL',
  keyVariables: ['AWS_BEARER_TOKEN_BEDROCK'],
  keyOptional: true,
}

/** Opus and Sonnet from 4.6 on, and Fable. A date after the 4, as in `claude-opus-4-20250514`, is no version. */
const millionTokens = /claude-((opus|sonnet)-(4-[6-9]|[5-9])(?!\d)|fable)/

export default definePlugin({
  name: 'messages-models',
  inject: ['llm', 'secrets', 'environment'],
  config: configFor({ anthropic, bedrock }),
  apply(ctx, config) {
    const direct = new Endpoint(ctx, 'anthropic', anthropic, config.anthropic)
    ctx.llm.register(ctx, 'anthropic', {
      ...adapter(direct, anthropicClient),
      list: (signal) =>
        Exchange.run(direct, signal, async (exchange) => {
          const models = []
          for await (const { id, max_input_tokens } of (await anthropicClient(exchange)).models.list())
            models.push({ name: id, contextTokens: max_input_tokens ?? undefined })
          return models
        }),
    })
    const { AWS_REGION, AWS_DEFAULT_REGION } = ctx.environment.variables
    const region = AWS_REGION || AWS_DEFAULT_REGION || 'us-east-1'
    const baseUrl = `https://bedrock-runtime.${region}.amazonaws.com`
    const aws = new Endpoint(ctx, 'bedrock', { ...bedrock, baseUrl }, config.bedrock)
    ctx.llm.register(
      ctx,
      'bedrock',
      adapter(aws, (exchange) => bedrockClient(ctx, region, exchange)),
    )
  },
})

type Client = { messages: Pick<Anthropic['messages'], 'create'> }

function adapter(endpoint: Endpoint, clientFor: (exchange: Exchange) => Promise<Client>): ModelAdapter {
  return {
    assertReady: () => endpoint.assertReady(),
    keyVariable: () => endpoint.keyVariable,
    describe: async (name) => ({ contextTokens: millionTokens.test(name) ? 1_000_000 : 200_000, vision: true }),
    stream: (name, request, { signal, onChunk }) =>
      Exchange.run(endpoint, signal, async (exchange) => {
        const client = await clientFor(exchange)
        return readMessage(await client.messages.create(messagesBody(name, request)), endpoint, onChunk)
      }),
  }
}

async function anthropicClient({ endpoint, options }: Exchange): Promise<Anthropic> {
  const { default: Client } = await import('@anthropic-ai/sdk')
  return new Client({ ...options, streamIdleTimeout: null, apiKey: endpoint.key, defaultHeaders: endpoint.headers })
}

async function bedrockClient({ secrets }: Needs, awsRegion: string, { endpoint, options }: Exchange): Promise<Client> {
  const { AnthropicBedrock } = await import('@anthropic-ai/bedrock-sdk').catch((error: unknown) => {
    if (codeOf(error) !== 'ERR_MODULE_NOT_FOUND') throw error
    const fix = 'Install it beside dsh: npm install @anthropic-ai/bedrock-sdk'
    throw new DshError('config-invalid', `Provider bedrock needs a package that is not installed. ${fix}`)
  })
  const common = {
    ...options,
    awsRegion,
    streamIdleTimeout: null,
    // Empty and not absent, or the client would read the default variable in place of a configured one.
    apiKey: endpoint.key ?? '',
    defaultHeaders: endpoint.clientHeaders('ANTHROPIC_CUSTOM_HEADERS'),
  }
  const awsSecretKey = secrets.get('AWS_SECRET_ACCESS_KEY')
  const awsAccessKey = awsSecretKey && secrets.get('AWS_ACCESS_KEY_ID')
  if (!awsSecretKey || !awsAccessKey) return new AnthropicBedrock(common)
  return new AnthropicBedrock({
    ...common,
    awsAccessKey,
    awsSecretKey,
    awsSessionToken: secrets.get('AWS_SESSION_TOKEN'),
  })
}
