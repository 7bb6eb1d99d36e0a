import { isObject } from '../../base/json.ts'
import { DshError } from '../../kernel/index.ts'
import type { Json, JsonObject } from '../../seams/json.ts'
import { type Body, isJsonType, type Operation, type Parameter } from './catalog.ts'
import { inlineOf, pairsOf, textOf } from './styles.ts'

export interface Draft {
  url: URL
  headers: Headers
  body?: Buffer
}

/** The request for a call, without its credential. No argument can move it to another origin or operation. */
export async function draftRequest(operation: Operation, base: URL, args: JsonObject): Promise<Draft> {
  const [template = '', fixedQuery] = operation.path.replace(/#.*/, '').split('?')
  const draft: Draft = { url: new URL(base), headers: new Headers({ 'user-agent': 'dsh' }) }
  draft.url.pathname = `${base.pathname.replace(/\/+$/, '')}/${fillPath(template, operation.parameters, args)}`
  if (fixedQuery) addPairs(draft, 'query', [fixedQuery])
  if (operation.accept) draft.headers.set('accept', operation.accept)
  for (const parameter of operation.parameters) {
    const value = Object.hasOwn(args, parameter.key) ? args[parameter.key] : undefined
    if (value === undefined || value === null || parameter.in === 'path') continue
    if (parameter.in === 'header') setHeader(draft, parameter, value)
    else addPairs(draft, parameter.in, pairsOf(parameter, value))
  }
  if (operation.body && args.body !== undefined) {
    const { type, bytes } = await encodeBody(operation.body, args.body)
    draft.headers.set('content-type', type)
    draft.body = bytes
  }
  return draft
}

export function addPairs({ url, headers }: Draft, location: 'query' | 'cookie', pairs: string[]): void {
  if (location === 'query') url.search = [url.search.slice(1), ...pairs].filter(Boolean).join('&')
  else headers.set('cookie', [headers.get('cookie'), ...pairs].filter(Boolean).join('; '))
}

function fillPath(template: string, parameters: Parameter[], args: JsonObject): string {
  const path = template.replace(/^\//, '').replace(/\{([^}]+)\}/g, (_, name: string) => {
    const parameter = parameters.find((it) => it.in === 'path' && it.name === name)
    const text = parameter && inlineOf(parameter, args[parameter.key] ?? '')
    if (!text) throw new DshError('invalid-arguments', `The path parameter ${name} cannot be empty.`)
    return text
  })
  // A URL drops these segments however they are encoded, so the request would reach another operation.
  if (path.split(/[/\\]/).some((segment) => /^(\.|%2e){1,2}$/i.test(segment)))
    throw new DshError('invalid-arguments', `The path /${path} has "." or ".." as a segment, which cannot be sent.`)
  return path
}

function setHeader({ headers }: Draft, parameter: Parameter, value: Json): void {
  const text = inlineOf(parameter, value)
  if (/[^\t -~\u00a0-\u00ff]/.test(text))
    throw new DshError('invalid-arguments', `${parameter.key} is a header, so it must be one line of Latin-1 text.`)
  headers.set(parameter.name, text)
}

async function encodeBody({ type, files, encoding }: Body, value: Json): Promise<{ type: string; bytes: Buffer }> {
  if (isJsonType(type)) return { type, bytes: Buffer.from(JSON.stringify(value)) }
  if (!isObject(value)) return { type, bytes: Buffer.from(textOf(value)) }
  const fields = Object.entries(value).filter((field): field is [string, Json] => field[1] !== null)
  if (/form-urlencoded/i.test(type)) {
    const pairs = fields.flatMap(([name, item]) => {
      const { style = 'form', explode = style === 'form' } = isObject(encoding[name]) ? encoding[name] : {}
      const isPlainObject = isObject(item) && !encoding[name]
      return pairsOf({ name, style: isPlainObject ? 'json' : String(style), explode: Boolean(explode) }, item)
    })
    return { type, bytes: Buffer.from(pairs.join('&')) }
  }
  const form = new FormData()
  for (const [name, items] of fields) {
    for (const text of [items].flat().map(textOf)) {
      if (files.includes(name)) form.append(name, new Blob([text]), name)
      else form.append(name, text)
    }
  }
  const multipart = new Response(form)
  return { type: String(multipart.headers.get('content-type')), bytes: Buffer.from(await multipart.arrayBuffer()) }
}
