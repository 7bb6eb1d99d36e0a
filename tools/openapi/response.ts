import { parseJson } from '../../base/json.ts'
import { replaceLongIntegers } from '../../base/long-integers.ts'
import { DshError } from '../../kernel/index.ts'
import type { Json } from '../../seams/json.ts'
import type { Call } from '../../seams/tools.ts'
import { isJsonType, type Operation } from './catalog.ts'
import { hideInJson, hideInText } from './credential.ts'
import { bodyOf } from './http.ts'

const maxErrorChars = 4000
const textType = /^$|^text\/|[/+](json|xml|yaml)\b|ndjson|javascript|urlencoded|charset=/i
/** Some servers add a charset to every type. */
const binaryType = /^(image\/(?!svg)|audio\/|video\/|application\/(pdf|octet-stream|g?zip|vnd\.(ms-|openxml)))/i
const charsetOf =
  /charset="?(iso-8859-[1-8]\b|windows-125[0-8]|shift_jis|euc-(?:jp|kr)|gbk|gb2312|gb18030|big5|utf-16)/i

/** JSON is parsed, text is a string, other bytes are base64, and no content is null. `token` is in none of them. */
export async function resultOf(response: Response, operation: Operation, call: Call, token?: string): Promise<Json> {
  const bytes = await bodyOf(response)
  const type = response.headers.get('content-type') ?? ''
  const [, charset = 'utf-8'] = charsetOf.exec(type) ?? []
  const text = new TextDecoder(charset).decode(bytes)
  const mayBeJson = !response.ok || isJsonType(type) || isJsonType(operation.accept ?? '')
  const json = mayBeJson ? parseJson(text) : undefined
  if (!response.ok) {
    const detail = json === undefined ? hideInText(text, token) : JSON.stringify(hideInJson(json, token))
    throw httpError(response, operation, detail.slice(0, maxErrorChars))
  }
  if (json !== undefined) return hideInJson(withLongIntegers(json, text, operation, call, token), token)
  if (bytes.length === 0) return operation.output?.type === 'string' ? '' : null
  if (textType.test(type) && !binaryType.test(type)) return hideInText(text, token)
  return Buffer.from(hideInText(bytes.toString('latin1'), token), 'latin1').toString('base64')
}

/** Without a declared type they become strings, as for MCP. A typed result must keep its numbers, so the model is told. */
function withLongIntegers(json: Json, text: string, { output }: Operation, call: Call, token?: string): Json {
  const found: string[] = []
  const quoted = replaceLongIntegers(text, (digits) => {
    found.push(digits)
    return `"${digits}"`
  })
  if (found.length === 0) return json
  if (!output) return parseJson(quoted) ?? json
  const exact = hideInText(found.slice(0, 20).join(', '), token)
  call.notes.push(
    `${call.name} gave integers too large for a number, so the program got them rounded. They begin: ${exact}`,
  )
  return json
}

function httpError({ status, headers }: Response, { method, path }: Operation, detail: string): DshError {
  const location = status < 400 && headers.get('location')
  const retryAfter = headers.get('retry-after')
  const parts = [
    `HTTP ${status} from ${method} ${path}.`,
    location && `The redirect to ${location} is not followed.`,
    retryAfter && `Retry-After: ${retryAfter}.`,
    detail,
  ]
  return new DshError(`http-${status}`, parts.filter(Boolean).join(' '))
}
