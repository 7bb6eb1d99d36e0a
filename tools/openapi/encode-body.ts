// Turns the argument `body` into the bytes of a request.
import { isObject } from '../../base/json.ts'
import { DshError } from '../../kernel/index.ts'
import type { Json, JsonObject } from '../../seams/json.ts'
import { type Body, isEncodedForm, isJsonType, isMultipartForm } from './catalog.ts'
import { pairsOf, textOf } from './styles.ts'

interface Encoded {
  type: string
  bytes: Buffer<ArrayBuffer>
}

const invalid = (message: string): DshError => new DshError('invalid-arguments', message)

export async function encodeBody(body: Body, value: Json): Promise<Encoded> {
  const { type } = body
  if (isJsonType(type)) return { type, bytes: Buffer.from(JSON.stringify(value)) }
  if (isMultipartForm(type)) return encodeMultipart(body, value)
  if (isEncodedForm(type) && isObject(value)) return { type, bytes: Buffer.from(formPairs(body, value).join('&')) }
  const file = fileOf(value, 'body', type)
  if (/^multipart\/(?!.*boundary=)/i.test(file.type))
    throw invalid(`dsh cannot build a ${type} body. Give { text, contentType }, with the boundary in contentType.`)
  return file
}

function formPairs({ encoding }: Body, fields: JsonObject): string[] {
  return Object.entries(fields).flatMap(([name, item = null]) => {
    if (item === null) return []
    const { style = 'form', explode = style === 'form' } = isObject(encoding[name]) ? encoding[name] : {}
    const isPlainObject = isObject(item) && !encoding[name]
    return pairsOf({ name, style: isPlainObject ? 'json' : String(style), explode: Boolean(explode) }, item)
  })
}

async function encodeMultipart({ files, encoding }: Body, fields: Json): Promise<Encoded> {
  if (!isObject(fields)) throw invalid('body is sent as a multipart form, so it must be an object of fields.')
  const form = new FormData()
  for (const [name, value = null] of Object.entries(fields)) {
    if (value === null) continue
    const { contentType } = isObject(encoding[name]) ? encoding[name] : {}
    // A list or a range of types does not say what this part holds.
    const declared = typeof contentType === 'string' && !/[,*]/.test(contentType) ? contentType : ''
    if (isJsonType(declared) && !files.includes(name)) {
      form.append(name, new Blob([textOf(value)], { type: declared }))
      continue
    }
    for (const item of [value].flat()) {
      if (files.includes(name) || hasBytes(item)) appendFile(form, name, item, declared)
      else form.append(name, textOf(item))
    }
  }
  const multipart = new Response(form)
  return { type: String(multipart.headers.get('content-type')), bytes: Buffer.from(await multipart.arrayBuffer()) }
}

/** A document may leave a file's field untyped. */
const hasBytes = (item: Json): boolean => isObject(item) && 'base64' in item && 'filename' in item

function appendFile(form: FormData, name: string, item: Json, declaredType: string): void {
  const { type, bytes } = fileOf(item, `body.${name}`, declaredType)
  form.append(name, new Blob([bytes], { type }), isObject(item) && item.filename ? String(item.filename) : name)
}

function fileOf(value: Json, path: string, declaredType: string): Encoded {
  if (!isObject(value)) return { type: declaredType, bytes: Buffer.from(textOf(value)) }
  const { base64, text, contentType = declaredType } = value
  if ((base64 === undefined) === (text === undefined)) throw invalid(`${path} needs either base64 or text.`)
  const type = String(contentType)
  if (/[^ -~]/.test(type)) throw invalid(`${path}.contentType must be a media type, such as image/png.`)
  if (text !== undefined) return { type, bytes: Buffer.from(textOf(text)) }
  // Buffer would skip what it does not understand, and send other bytes than were meant.
  if (/[^\w+/=\s-]/.test(textOf(base64))) throw invalid(`${path}.base64 is not base64. Give the content alone.`)
  return { type, bytes: Buffer.from(textOf(base64), 'base64') }
}
