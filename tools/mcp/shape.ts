import { z } from 'zod'
import { isObject } from '../../base/json.ts'
import { compareText } from '../../base/text.ts'
import type { Json, JsonObject } from '../../seams/json.ts'

/** A JSON Schema that has no place for a value. */
export const shapeSchema = z.object({
  type: z.array(z.enum(['array', 'boolean', 'null', 'number', 'object', 'string'])),
  get items() {
    return shapeSchema.optional()
  },
  get properties() {
    return z.record(z.string(), shapeSchema).optional()
  },
  required: z.array(z.string()).optional(),
  get additionalProperties() {
    return shapeSchema.optional()
  },
})
export type Shape = z.output<typeof shapeSchema>

const limits = { depth: 6, samples: 50, fields: 100, chars: 6000 }
const fieldName = /^[_$@]{0,2}[A-Za-z][A-Za-z_-]{0,39}$|^[a-z_]*(sha|md|base|utf|ipv|line|address)\d{1,3}$/
/** Ids and tokens can be all letters, but their case changes too often for words. */
const scrambled = /([A-Z][a-z]?){5}[a-z]|^[a-f]{12,}$/

/** `given` are the call's arguments: a key that repeats one of them is data. */
export function shapeOfResult(value: Json, given: Json): Shape {
  return describe(value, limits.depth, new Set(stringsIn(given)))
}

/** Both shapes as one, with as many levels as fit the bound. */
export function mergeShapes(known: Shape | undefined, seen: Shape): Shape {
  let shape = known ? merge(known, seen) : seen
  for (let depth = limits.depth; JSON.stringify(shape).length > limits.chars; depth--) shape = cut(shape, depth)
  return shape
}

function stringsIn(value: Json | undefined): string[] {
  if (typeof value === 'string') return [value]
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : []
}

function describe(value: Json | undefined, depth: number, given: Set<string>): Shape {
  if (value === null || value === undefined) return { type: ['null'] }
  if (typeof value !== 'object') return { type: [typeof value as 'string' | 'number' | 'boolean'] }
  if (depth === 0) return { type: [Array.isArray(value) ? 'array' : 'object'] }
  const inner = (item: Json | undefined): Shape => describe(item, depth - 1, given)
  const common = (items: (Json | undefined)[]): Shape | undefined => {
    const stride = Math.ceil(items.length / limits.samples)
    return mergeAll(items.filter((_, at) => at % stride === 0).map(inner))
  }
  if (Array.isArray(value)) return { type: ['array'], items: common(value) }
  const required = fieldsOf(value, given).sort(compareText)
  const rest = Object.keys(value).filter((key) => !required.includes(key))
  const properties = Object.fromEntries(required.map((key) => [key, inner(value[key])]))
  return { type: ['object'], properties, required, additionalProperties: common(rest.map((key) => value[key])) }
}

/** The keys that name fields. The others are data, such as ids, addresses and paths. */
function fieldsOf(value: JsonObject, given: Set<string>): string[] {
  const keys = Object.keys(value)
  if (keys.length > limits.fields) return []
  const layouts = new Set(Object.values(value).map((item) => (isObject(item) ? Object.keys(item).join() : '')))
  if (keys.length > 1 && layouts.size === 1 && !layouts.has('')) return []
  const fields = keys.filter((key) => {
    const item = value[key]
    const namesItsItem = isObject(item) && Object.values(item).includes(key)
    return fieldName.test(key) && !scrambled.test(key) && !given.has(key) && !namesItsItem
  })
  return fields.length > keys.length / 2 ? fields : []
}

function mergeAll(shapes: (Shape | undefined)[]): Shape | undefined {
  return shapes.reduce((all, shape) => (all && shape ? merge(all, shape) : (all ?? shape)), undefined)
}

function merge(a: Shape, b: Shape): Shape {
  const type = [...new Set([...a.type, ...b.type])].sort()
  const items = mergeAll([a.items, b.items])
  if (!a.properties && !b.properties) return { type, items }
  const fields = new Map(Object.entries(a.properties ?? {}))
  for (const [key, shape] of Object.entries(b.properties ?? {}))
    fields.set(key, mergeAll([fields.get(key), shape]) ?? shape)
  const rest = [a.additionalProperties, b.additionalProperties]
  // Once an object has proved to be a record, keys that looked like fields are data too.
  if (fields.size > limits.fields || isRecord(a) || isRecord(b))
    return { type, items, properties: {}, required: [], additionalProperties: mergeAll([...rest, ...fields.values()]) }
  const required = (a.required ?? b.required)?.filter((key) => b.required?.includes(key) ?? true)
  const properties = Object.fromEntries([...fields].sort(([x], [y]) => compareText(x, y)))
  return { type, items, properties, required, additionalProperties: mergeAll(rest) }
}

function cut(shape: Shape, depth: number): Shape {
  if (depth === 0) return { type: shape.type }
  const { items, properties, additionalProperties: rest } = shape
  const fields = Object.entries(properties ?? {}).map(([key, field]) => [key, cut(field, depth - 1)])
  return {
    ...shape,
    items: items && cut(items, depth - 1),
    properties: properties && Object.fromEntries(fields),
    additionalProperties: rest && cut(rest, depth - 1),
  }
}

function isRecord({ properties = {}, additionalProperties }: Shape): boolean {
  return additionalProperties !== undefined && Object.keys(properties).length === 0
}
