import { DshError } from '../../kernel/index.ts'
import type { Json, JsonObject } from '../../seams/json.ts'
import type { Operation, Parameter } from './catalog.ts'
import { encodeBody } from './encode-body.ts'
import { inlineOf, pairsOf } from './styles.ts'

export interface Draft {
  url: URL
  headers: Headers
  body?: Buffer
}

/** The request for a call, without its credential. No argument can move it to another origin or operation. */
export async function draftRequest(operation: Operation, base: URL, args: JsonObject): Promise<Draft> {
  const [template = '', fixedQuery] = operation.path.replace(/#.*/, '').split('?')
  refuseRoundedIds(args)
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
    refuseRounded(name, parameter && args[parameter.key])
    return text
  })
  // A URL drops these segments however they are encoded, so the request would reach another operation.
  if (path.split(/[/\\]/).some((segment) => /^(\.|%2e){1,2}$/i.test(segment)))
    throw new DshError('invalid-arguments', `The path /${path} has "." or ".." as a segment, which cannot be sent.`)
  return path
}

/** Other large integers, such as times in nanoseconds, lose little by rounding. */
function refuseRoundedIds(value: Json | undefined): void {
  if (typeof value !== 'object' || value === null) return
  for (const [key, item] of Object.entries(value)) {
    if (/(^|[_-])(ids?|IDs?)$|[a-z](Id|ID)s?$/.test(key)) refuseRounded(key, item)
    refuseRoundedIds(item)
  }
}

function refuseRounded(name: string, value: Json | undefined): void {
  if ([value].flat().some((item) => Number.isInteger(item) && !Number.isSafeInteger(item)))
    throw new DshError(
      'invalid-arguments',
      `${name} is too large for a number to hold exactly, so it may name another item.`,
    )
}

function setHeader({ headers }: Draft, parameter: Parameter, value: Json): void {
  const text = inlineOf(parameter, value)
  if (/[^\t -~\u00a0-\u00ff]/.test(text))
    throw new DshError('invalid-arguments', `${parameter.key} is a header, so it must be one line of Latin-1 text.`)
  headers.set(parameter.name, text)
}
