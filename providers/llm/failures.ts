import { brokenInstall } from '../../base/install.ts'
import { isObject, parseJson } from '../../base/json.ts'
import { ContentRefused, RateLimited, UnlikelyToPass } from '../../base/model-errors.ts'
import { brief } from '../../base/text.ts'
import { codeOf, DshError, messageOf } from '../../kernel/index.ts'
import { ModelError } from '../../seams/llm.ts'
import type { Endpoint } from './endpoint.ts'

/** What a server said went wrong: with a status, or inside a stream that began well. */
export interface Complaint {
  body: unknown
  status?: number
  headers?: Headers
}

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join('|'), 'i')
const quota = anyOf(
  'insufficient[_ ](quota|balance|credits)',
  'credit.balance',
  '(spend|usage)_limit_(exceeded|reached)',
  'billing_(error|hard_limit)',
  '(reached|exceeded|hit) (its|your|the) [\\w ]{0,30}spend(ing)? (limit|cap)',
  'exceeded_current_quota',
  'key limit exceeded',
  'free-models-per-day',
  '余额不足',
  'reached your specified .*usage limits',
  'quotaId":"\\w*PerDay',
)
const wrongKey = anyOf('authentication_error', 'invalid.api.key', 'api.key.(not valid|invalid)', 'valid API key')
const throttled = anyOf('rate.?limit', 'throttl', 'slow_down')
const overflow = anyOf(
  'context.(length|window|size).(has been )?exceeded',
  'maximum (context|prompt|model) length',
  'exceeds?.(the )?(available |model.s )?context',
  '(prompt|input) (is )?too long',
  'input token count.*exceeds',
  'reduce the length of the messages',
  'request_too_large',
  '(greater|longer|larger) than the (model.s |max(imum)? )*context',
  'context length is only',
  'supports only \\d+\\w? context',
  'context window exceeds',
  'prompt exceeds max',
  'exceeds? (the )?max(imum)? (allowed )?(input|sequence|message) (length|tokens)',
  'exceeded (model token limit|max context length)',
  'prompt token count of \\d+ exceeds',
  'too large for model with',
  'range of input length should be',
  'configured context size',
  'input tokens exceeds?',
  'input length.{0,80}exceeds.{0,80}context',
  'tokens in request more than max tokens',
  'token limit exceeded',
  'max_new_tokens.? must be <=',
  'inputs.? must have less than \\d+ tokens',
  'context length of only',
  'reached context length',
  'exceeded this model.{0,3} context',
  'tokens_limit_reached',
  'total (message size|number of tokens).{0,30} exceeds',
  'prompt( length)? \\(?\\d+( tokens)?\\)? (is too long|exceeds)',
  'input exceeds (the )?model.s max',
  'less than max_seq_len',
  'max_tokens must be at least 1, got -',
  'prompt ?超长',
  'too many (input )?tokens(?!,? (please wait|per))',
)
const objections: [ContentRefused['objection'], RegExp][] = [
  [
    'image-count',
    anyOf(
      'many-image requests',
      'too (many|much) (images|media)',
      'at most \\d+ image',
      'maximum (number )?of (\\d+ )?images',
    ),
  ],
  [
    'image',
    anyOf(
      '(could not|unable to) process (input )?image',
      'image (dimensions? )?exceeds?',
      'invalid.image',
      'unsupported image',
      'image does not match',
      'image_url is only supported',
      'unknown variant .image_url',
      'support image input',
    ),
  ],
  [
    'text',
    anyOf(
      'Content Exists Risk',
      'data_?inspection_?failed',
      'content management policy',
      'unsafe or sensitive content',
      '不安全或敏感内容',
      'considered high risk',
      '(input|prompt) was flagged',
    ),
  ],
]
const badRequest = anyOf('invalid_(request|prompt)', 'validationException', 'not_found', 'permission', 'policy')

/** The one place where the errors of every protocol get their kind. */
export function classify(endpoint: Endpoint, complaint: Complaint): ModelError {
  const { address, keyVariable, key } = endpoint
  const { code, message } = detailOf(complaint.body)
  const status = complaint.status ?? code
  const all = JSON.stringify(complaint.body) ?? ''
  const said = `${status ? ` (${status})` : ''}: ${brief(endpoint.mask(message), 400) || 'no reason given'}`
  if (status === 402 || quota.test(all))
    return new ModelError('quota', `The account of ${keyVariable} at ${address} is out of credit or quota${said}`)
  // This comes before the checks of the key, because Kimi gives a request that is too long the status 401.
  if (status !== 429 && !throttled.test(all) && (status === 413 || overflow.test(all)))
    return new ModelError('overflow', `The request is too long for the model at ${address}${said}`)
  // The server's words are left out here, because they tend to quote a part of the key.
  if (status === 401 || wrongKey.test(all)) {
    const fault = key ? `refused the key in ${keyVariable}. Check it.` : `wants a key. Set ${keyVariable}.`
    return new ModelError('auth', `${address} ${fault}`)
  }
  const objection = objections.find(([, wording]) => wording.test(all))?.[0]
  if (status === 403 && !objection)
    return new ModelError('auth', `${address} denied access. Check ${keyVariable}. It said${said}`)
  if (objection && status !== 429) return new ContentRefused(objection, `${address} refused the request${said}`)
  if (status && status >= 300 && status < 400)
    return new ModelError(
      'refused',
      `${address} redirects (${status}), and no key follows a redirect. Use the final address.`,
    )
  if (status ? status === 429 : throttled.test(all))
    return new RateLimited(`${address} failed${said}`, retryAfterMs(complaint.headers, all))
  if (status ? [408, 409].includes(status) || status >= 500 : !badRequest.test(all))
    return new ModelError('transient', `${address} failed${said}`, retryAfterMs(complaint.headers, all))
  const hint = status === 404 ? ` Check the address, and the model's name with: dsh models ${endpoint.provider}` : ''
  return new ModelError('refused', `${address} refused the request${said}${hint}`)
}

/** Bodies come as text, as an object, under `error`, and from Gemini in an array. */
function detailOf(body: unknown): { message: string; code?: number } {
  if (Array.isArray(body)) return detailOf(body[0])
  if (!isObject(body)) return { message: String(body ?? '') }
  if (isObject(body.error)) return detailOf(body.error)
  const message = body.message ?? body.error ?? body.detail ?? body
  const code = Number(body.code)
  // OpenRouter says only "Provider returned error", and passes on the provider's own body.
  const raw = isObject(body.metadata) ? body.metadata.raw : undefined
  const reason = raw ? `: ${detailOf(typeof raw === 'string' ? (parseJson(raw) ?? raw) : raw).message}` : ''
  return {
    message: (typeof message === 'string' ? message : JSON.stringify(message)) + reason,
    code: code >= 400 && code < 600 ? code : undefined,
  }
}

function retryAfterMs(headers: Headers | undefined, body: string): number | undefined {
  const after = headers?.get('retry-after') || /"retryDelay":"([\d.]+)s"/.exec(body)?.[1] || 'none'
  const waits = [Number(headers?.get('retry-after-ms') || 'none'), Number(after) * 1000, Date.parse(after) - Date.now()]
  const wait = waits.find(Number.isFinite)
  return wait === undefined ? waitInWordsMs(body) : Math.max(0, wait)
}

const unitsMs: Record<string, number> = {
  ms: 1,
  millisecond: 1,
  s: 1000,
  sec: 1000,
  second: 1000,
  m: 60_000,
  min: 60_000,
  minute: 60_000,
  h: 3_600_000,
  hour: 3_600_000,
}

/** An error inside a stream has no headers, only words such as "try again in 1m28.5s" or "retry after 6 seconds". */
function waitInWordsMs(body: string): number | undefined {
  const duration =
    /(?:(?:try again|retry) (?:in|after)|please wait) ((?:\d+(?:\.\d+)? ?[a-z]+ ?){1,3})/i.exec(body)?.[1] ?? ''
  let totalMs = 0
  for (const [, count, unit = ''] of duration.toLowerCase().matchAll(/([\d.]+) ?([a-z]+)/g))
    totalMs += Number(count) * (unitsMs[unit] ?? unitsMs[unit.replace(/s$/, '')] ?? 0)
  return totalMs || undefined
}

const unreachable: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused. Is the server running?',
  ENOTFOUND: 'the host is unknown. Check the address and the network.',
  EAI_AGAIN: 'the host could not be looked up. Check the address and the network.',
  UND_ERR_CONNECT_TIMEOUT: 'the connection timed out.',
}

/** For whatever a client throws. */
export function failureOf(endpoint: Endpoint, error: unknown): DshError {
  if (error instanceof DshError) return error
  let cause = error
  while (cause instanceof Error && cause.cause) cause = cause.cause
  const broken = brokenInstall(cause)
  if (broken) return broken
  if (isObject(error) && error.error) return classify(endpoint, { body: error.error })
  const code = codeOf(cause) ?? ''
  const said = brief(endpoint.mask(messageOf(cause)), 400)
  const { proxy } = endpoint
  const address = proxy ? `${endpoint.address} through the proxy at ${proxy}` : endpoint.address
  if (unreachable[code]) return new UnlikelyToPass(`Cannot reach ${address}: ${unreachable[code]}`)
  if (/^Proxy (response \(4|Authentication)/.test(said))
    return new ModelError(
      'refused',
      `Cannot connect to ${address}: ${said}. Check the proxy variables, or set NO_PROXY.`,
    )
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY|WRONG_VERSION/.test(code) || said === 'bad port')
    return new ModelError('refused', `Cannot connect to ${address}: ${said}`)
  if (/credentials/i.test(messageOf(error) + said))
    return new ModelError('auth', `No credentials for ${address}. Set ${endpoint.keyVariable}, or sign in. ${said}`)
  return new ModelError('transient', `The stream from ${address} broke off: ${said}`)
}
