import type { JsonObject } from '../../seams/json.ts'

export interface Parameter {
  /** Its key in the tool's argument. */
  key: string
  name: string
  in: 'path' | 'query' | 'header' | 'cookie'
  /** `json` stands for a parameter that has `content` in place of a schema. */
  style: string
  explode: boolean
  required: boolean
  schema: JsonObject
}

export interface Body {
  type: string
  required: boolean
  schema: JsonObject
  /** The fields of a multipart body that are sent as files. */
  files: string[]
  /** The `style`, `explode` and `contentType` of a form's fields. */
  encoding: JsonObject
}

/** Where a credential goes in a request. `scheme` is the word before it in the header. */
export interface Security {
  in: 'header' | 'query' | 'cookie'
  name: string
  scheme?: 'Bearer' | 'Basic'
}

export interface Operation {
  name: string
  description: string
  method: string
  path: string
  /** With its variables filled in. It may be relative. */
  server: string
  parameters: Parameter[]
  body?: Body
  /** Absent if the operation says that it takes no credential. */
  security?: Security
  accept?: string
  output?: JsonObject
}

export type Direction = 'request' | 'response'

/** The schemas that `#/$defs/NAME` points at, each with the names that it uses itself. */
export type Definitions = Record<string, { schema: JsonObject; uses: string[] }>

/** All that is needed of a document, as plain JSON. */
export interface Catalog {
  operations: Operation[]
  definitions: Record<Direction, Definitions>
  /** What the document has that was not followed. */
  problems: string[]
}

export const isJsonType = (type: string): boolean => /[/+]json\s*(;|$)/i.test(type)
export const isMultipartForm = (type: string): boolean => /^multipart\/form-data/i.test(type)
export const isEncodedForm = (type: string): boolean => /form-urlencoded/i.test(type)

/** The names that a schema refers to directly. */
export function namesUsedBy(schema: JsonObject): string[] {
  const matches = JSON.stringify(schema).matchAll(/"\$ref":"#\/\$defs\/(\w+)"/g)
  return [...new Set([...matches].map(([, name]) => String(name)))]
}

/** Makes a schema stand alone, by adding the definitions that it needs. */
export function withDefinitions(schema: JsonObject, definitions: Definitions): JsonObject {
  const names = new Set(namesUsedBy(schema))
  const $defs: JsonObject = {}
  // The loop also visits the names that it adds.
  for (const name of names) {
    $defs[name] = definitions[name]?.schema ?? {}
    for (const used of definitions[name]?.uses ?? []) names.add(used)
  }
  return names.size > 0 ? { ...schema, $defs } : schema
}
