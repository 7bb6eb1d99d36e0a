// OpenAPI's ways to write a parameter. `[1, 2]` as `id` is `id=1&id=2` in style `form` with `explode`, `id=1,2`
// without, `1,2` in style `simple`, `.1.2` in style `label` with `explode`, and `;id=1,2` in style `matrix`.

import { isObject } from '../../base/json.ts'
import type { Json } from '../../seams/json.ts'
import type { Parameter } from './catalog.ts'

type Styled = Pick<Parameter, 'name' | 'style' | 'explode'>

const delimiters: Record<string, string> = { spaceDelimited: '%20', pipeDelimited: '|' }

export const textOf = (value: Json | undefined): string => (typeof value === 'string' ? value : JSON.stringify(value))
const encoded = (value: Json | undefined): string => encodeURIComponent(textOf(value))

function itemsOf(value: Json): (Json | undefined)[] {
  return isObject(value) ? Object.entries(value).flat() : [value].flat()
}

/** The encoded `name=value` pairs for a query, a form or a cookie. */
export function pairsOf({ name, style, explode }: Styled, value: Json = null): string[] {
  const pair = (key: string, item: Json | undefined): string => `${encoded(key)}=${encoded(item)}`
  if (style === 'json') return [pair(name, JSON.stringify(value))]
  if (value === null) return []
  if (typeof value !== 'object') return [pair(name, value)]
  if (style === 'deepObject')
    return Object.entries(value).flatMap(([key, item]) => pairsOf({ name: `${name}[${key}]`, style, explode }, item))
  if (explode) return Object.entries(value).map(([key, item]) => pair(Array.isArray(value) ? name : key, item))
  const items = itemsOf(value).map(encoded)
  return items.length > 0 ? [`${encoded(name)}=${items.join(delimiters[style] ?? ',')}`] : []
}

/** The text for a path, which is encoded, or for a header, which is not. */
export function inlineOf(parameter: Parameter, value: Json): string {
  const { style, explode } = parameter
  const write = parameter.in === 'path' ? encoded : textOf
  if (style === 'json') return write(JSON.stringify(value))
  if (style === 'matrix') return `;${pairsOf(parameter, value).join(';')}`
  const items =
    explode && isObject(value)
      ? Object.entries(value).map(([key, item]) => `${write(key)}=${write(item)}`)
      : itemsOf(value).map(write)
  return style === 'label' ? `.${items.join(explode ? '.' : ',')}` : items.join(',')
}
