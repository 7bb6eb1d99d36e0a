import type { Fetch } from '../../base/proxy.ts'
import { DshError } from '../../kernel/index.ts'
import type { Secrets } from '../../seams/environment.ts'
import type { Json, JsonObject } from '../../seams/json.ts'
import type { Call, Tool } from '../../seams/tools.ts'
import { type Catalog, type Operation, type Security, withDefinitions } from './catalog.ts'
import { type ApiConfig, isUrl } from './config.ts'
import { addCredential, hideInText } from './credential.ts'
import { fetchInOrigin, reasonOf } from './http.ts'
import { draftRequest } from './request.ts'
import { resultOf } from './response.ts'

interface Host {
  name: string
  config: ApiConfig
  secrets: Secrets
  fetch: Fetch
}

export function toolOf(operation: Operation, { definitions }: Catalog, host: Host): Tool {
  const { name, description, method, path } = operation
  const output = operation.output && withDefinitions(operation.output, definitions.response)
  const onlyReads = method === 'GET' || method === 'HEAD'
  const readOnly = onlyReads && host.config.trusted
  return {
    namespace: host.name,
    name,
    description,
    input: withDefinitions(inputOf(operation, host.config), definitions.request),
    output,
    added: true,
    readOnly,
    overlap: onlyReads,
    access() {
      if (readOnly) return {}
      const origin = baseOf(operation, host.config)?.origin
      const why = onlyReads ? `, and the API ${host.name} is not marked as trusted` : ''
      return { ask: `It sends ${method} ${path} to ${origin ?? 'an unknown server'}${why}.`, subject: origin }
    },
    run: (args, { call, signal }) => send(operation, args, { call, signal }, host),
  }
}

/** Undefined if neither the configuration nor the document gives a whole address. */
export function baseOf({ server }: Operation, { baseUrl, document }: ApiConfig): URL | undefined {
  const address = baseUrl ?? server
  const from = isUrl(document) ? document : undefined
  const url = !address.includes('{') && URL.canParse(address, from) ? new URL(address, from) : undefined
  return url && isUrl(url.href) ? url : undefined
}

function securityOf({ security }: Operation, { tokenVariable, tokenHeader }: ApiConfig): Security | undefined {
  if (!tokenVariable) return undefined
  return tokenHeader ? { in: 'header', name: tokenHeader } : security
}

function inputOf(operation: Operation, config: ApiConfig): JsonObject {
  const security = securityOf(operation, config)
  const fields = [
    ...operation.parameters.filter(
      (it) => it.in !== security?.in || it.name.toLowerCase() !== security.name.toLowerCase(),
    ),
    ...(operation.body ? [{ key: 'body', ...operation.body }] : []),
  ]
  return {
    type: 'object',
    properties: Object.fromEntries(fields.map(({ key, schema }) => [key, schema])),
    required: fields.filter(({ required }) => required).map(({ key }) => key),
    additionalProperties: false,
  }
}

async function send(
  operation: Operation,
  args: JsonObject,
  { call, signal }: { call: Call; signal: AbortSignal },
  host: Host,
): Promise<Json> {
  const { name, config, secrets, fetch } = host
  const base = baseOf(operation, config)
  if (!base)
    throw new DshError(
      'openapi-no-server',
      `The document names no whole server. Set openapi.config.apis.${name}.baseUrl.`,
    )
  const draft = await draftRequest(operation, base, args)
  const security = securityOf(operation, config)
  const token = config.tokenVariable && secrets.get(config.tokenVariable)
  if (security && !token)
    throw new DshError('openapi-no-credential', `${config.tokenVariable} is not set, and the API ${name} needs it.`)
  const timeout = AbortSignal.timeout(config.timeoutMs)
  try {
    // The configuration has a `baseUrl` whenever it has a credential, so `base` is the user's choice here.
    if (security && token) addCredential(draft, security, token)
    const { url, ...rest } = draft
    const request = { ...rest, method: operation.method, signal: AbortSignal.any([signal, timeout]) }
    return await resultOf(await fetchInOrigin(fetch, url, request), operation, call, token)
  } catch (error) {
    signal.throwIfAborted()
    if (error instanceof DshError) throw new DshError(error.code, hideInText(error.message, token))
    if (!timeout.aborted) throw new DshError('openapi-failed', hideInText(`${base.origin}: ${reasonOf(error)}`, token))
    const message = `${base.origin} gave no answer in ${config.timeoutMs} ms, and may have acted on the request.`
    throw new DshError('openapi-timeout', `${message} To allow more, raise openapi.config.apis.${name}.timeoutMs.`)
  }
}
