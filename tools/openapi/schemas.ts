import { isObject } from '../../base/json.ts'
import { brief } from '../../base/text.ts'
import type { Json, JsonObject } from '../../seams/json.ts'
import { type Definitions, type Direction, namesUsedBy } from './catalog.ts'
import { type Document, listOf, objectOf } from './document.ts'

const shapeKeywords = ['type', 'enum', 'const']
/** A response is not held to these, since its type does not depend on them and servers often stray from them. */
const requestKeywords =
  'default format pattern minimum maximum minLength maxLength minItems maxItems uniqueItems'.split(' ')

/** Rewrites a document's schemas as JSON Schema 2020-12, for one direction. Each `$ref` becomes a definition. */
export class Schemas {
  readonly definitions: Definitions = {}
  readonly #document: Document
  readonly #isRequest: boolean
  readonly #names = new Map<string, string>()

  constructor(document: Document, direction: Direction) {
    this.#document = document
    this.#isRequest = direction === 'request'
  }

  /** With `partOf`, the node is one of the parts that `allOf` joins into that schema. */
  convert(node: Json | undefined, partOf?: JsonObject): JsonObject {
    if (node === false) return { not: {} }
    if (!isObject(node)) return {}
    const schema = {
      ...this.#constraints(node),
      ...this.#members(node, partOf ?? node),
      ...this.#branches(node, partOf),
    }
    if (typeof node.$ref === 'string') schema.$ref = `#/$defs/${this.#define(node.$ref)}`
    const description: JsonObject =
      typeof node.description === 'string' ? { description: brief(node.description, 400) } : {}
    return { ...(node.nullable === true ? { anyOf: [schema, { type: 'null' }] } : schema), ...description }
  }

  #constraints(node: JsonObject): JsonObject {
    const kept = this.#isRequest ? [...shapeKeywords, ...requestKeywords] : shapeKeywords
    const schema = Object.fromEntries(Object.entries(node).filter(([keyword]) => kept.includes(keyword)))
    if (!this.#isRequest) return schema
    for (const [exclusive, bound] of [
      ['exclusiveMinimum', 'minimum'],
      ['exclusiveMaximum', 'maximum'],
    ] as const) {
      // In 3.0 the keyword is a switch on the bound. In 3.1 it is the bound.
      const limit = node[exclusive] === true ? node[bound] : node[exclusive]
      if (typeof limit === 'number') schema[exclusive] = limit
    }
    return schema
  }

  #members(node: JsonObject, whole: JsonObject): JsonObject {
    const schema: JsonObject = {}
    const properties = objectOf(node.properties)
    if (isObject(node.properties)) schema.properties = this.#convertEach(properties)
    if (isObject(node.patternProperties)) schema.patternProperties = this.#convertEach(node.patternProperties)
    const required = node.required ? this.#requiredOf(node, whole) : []
    if (required.length > 0) schema.required = required
    if (isObject(node.additionalProperties)) schema.additionalProperties = this.convert(node.additionalProperties)
    if (node.additionalProperties === false && this.#isRequest) schema.additionalProperties = false
    if (node.items !== undefined) schema.items = this.convert(node.items)
    if (Array.isArray(node.prefixItems)) schema.prefixItems = node.prefixItems.map((item) => this.convert(item))
    return schema
  }

  /** `oneOf` is read as `anyOf`: documents tell branches apart by a discriminator, and a value often fits several. */
  #branches(node: JsonObject, partOf?: JsonObject): JsonObject {
    const convertAll = (list: Json | undefined): JsonObject[] => listOf(list).map((item) => this.convert(item))
    const choices = partOf && this.#offers(node, partOf) ? [] : [node.anyOf, node.oneOf]
    const [anyOf, second] = choices.map(convertAll).filter((list) => list.length > 0)
    const allOf = [
      ...listOf(node.allOf).map((part) => this.#convertPart(part, node)),
      ...(second ? [{ anyOf: second }] : []),
    ]
    return { ...(anyOf && { anyOf }), ...(allOf.length > 0 && { allOf }) }
  }

  #convertPart(part: Json, whole: JsonObject): JsonObject {
    const target = this.#document.follow(part)
    return this.convert(this.#offers(target, whole) ? target : part, whole)
  }

  /** Pet is one of Cat and Dog, and Cat is all of Pet and more. Cat must take only Pet's own fields, or it would hold itself. */
  #offers({ oneOf, anyOf }: JsonObject, derived: JsonObject): boolean {
    return [...listOf(oneOf), ...listOf(anyOf)].some((branch) => this.#partsOf(branch).has(derived))
  }

  /** A schema, with all that it is made of through `allOf`. */
  #partsOf(node: Json): Set<JsonObject> {
    const parts = new Set([this.#document.follow(node)])
    // The loop also visits the parts that it adds.
    for (const { allOf } of parts) for (const part of listOf(allOf)) parts.add(this.#document.follow(part))
    return parts
  }

  /** Leaves out the fields that any part of `whole` reserves for the other direction. */
  #requiredOf({ required }: JsonObject, whole: JsonObject): Json[] {
    const otherDirection = this.#isRequest ? 'readOnly' : 'writeOnly'
    const declarations = [whole, ...this.#partsOf(whole)].map(({ properties }) => objectOf(properties))
    const isAbsent = (key: string): boolean =>
      declarations.some((properties) =>
        [objectOf(properties[key]), this.#document.follow(properties[key])].some((it) => it[otherDirection] === true),
      )
    return listOf(required).filter((key) => typeof key === 'string' && !isAbsent(key))
  }

  #convertEach(schemas: JsonObject): JsonObject {
    return Object.fromEntries(Object.entries(schemas).map(([key, schema]) => [key, this.convert(schema)]))
  }

  #define($ref: string): string {
    const known = this.#names.get($ref)
    if (known) return known
    const stem = $ref.replace(/.*\/|\.(json|ya?ml)$/g, '').replace(/\W/g, '_') || 'Schema'
    let name = stem
    for (let count = 2; name in this.definitions; count++) name = `${stem}_${count}`
    // The name is taken before the conversion, which may come back to this schema.
    this.#names.set($ref, name)
    this.definitions[name] = { schema: {}, uses: [] }
    const schema = this.convert(this.#document.follow({ $ref }))
    this.definitions[name] = { schema, uses: namesUsedBy(schema) }
    return name
  }
}
