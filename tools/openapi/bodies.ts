// Chooses how an operation's body is sent, and gives it a schema. Arguments are JSON, so wherever the document wants
// bytes, the schema takes `fileSchema`.
import type { Json, JsonObject } from '../../seams/json.ts'
import { type Body, isEncodedForm, isJsonType, isMultipartForm } from './catalog.ts'
import { type Document, listOf, objectOf } from './document.ts'
import type { Schemas } from './schemas.ts'

const string = { type: 'string' }
const fileSchema: JsonObject = {
  description: "A string is sent as text. For other bytes give base64, as tools.read does with encoding: 'base64'.",
  anyOf: [
    string,
    {
      type: 'object',
      properties: { base64: string, text: string, filename: string, contentType: string },
      additionalProperties: false,
    },
  ],
}

export function bodyOf(document: Document, schemas: Schemas, operation: JsonObject): Body | undefined {
  const request = document.follow(operation.requestBody)
  const bodies = Object.entries(objectOf(request.content)).map(([type, media]) => {
    const files = isMultipartForm(type) ? fileFields(document, objectOf(media)) : {}
    return { type, media: objectOf(media), files }
  })
  const chosen =
    bodies.find(({ files }) => Object.keys(files).length > 0) ??
    bodies.find(({ type }) => isJsonType(type)) ??
    bodies.find(({ type }) => isEncodedForm(type) || isMultipartForm(type)) ??
    bodies[0]
  if (!chosen) return undefined
  const { media, files } = chosen
  const type = concreteType(chosen.type, document.follow(media.schema))
  const common = {
    type,
    required: request.required === true,
    files: Object.keys(files),
    encoding: objectOf(media.encoding),
  }
  if (common.files.length > 0) return { ...common, schema: formSchema(document, schemas, media.schema, files) }
  const isStructured = isJsonType(type) || isEncodedForm(type) || isMultipartForm(type)
  return { ...common, schema: isStructured ? schemas.convert(media.schema) : fileSchema }
}

/** A request cannot have a range such as `image/*` as its type. */
function concreteType(type: string, schema: JsonObject): string {
  if (!type.includes('*')) return type
  if (isJsonType(type)) return 'application/json'
  if (type.startsWith('text/')) return 'text/plain'
  if (isBinary(schema) || !/^(\*|application)\//.test(type)) return 'application/octet-stream'
  return schema.type === 'string' ? 'text/plain' : 'application/json'
}

function isBinary({ type, format, contentMediaType, contentEncoding }: JsonObject): boolean {
  if (format === 'binary' || format === 'file' || type === 'file') return true
  return contentMediaType !== undefined && !isJsonType(String(contentMediaType)) && contentEncoding !== 'base64'
}

/** A schema and all those that it is composed of. */
function partsOf(document: Document, node: Json | undefined, keywords = ['allOf', 'anyOf', 'oneOf']): JsonObject[] {
  const parts = new Set([document.follow(node)])
  // The loop also visits the parts that it adds.
  for (const part of parts)
    for (const it of keywords.flatMap((key) => listOf(part[key]))) parts.add(document.follow(it))
  return [...parts]
}

const propertiesOf = (parts: JsonObject[]): JsonObject =>
  Object.assign({}, ...parts.map(({ properties }) => objectOf(properties)))

/** The schemas of the fields that hold a file, or a list of files. */
function fileFields(document: Document, { schema, encoding }: JsonObject): JsonObject {
  const fields = Object.entries(propertiesOf(partsOf(document, schema))).flatMap(([name, node]) => {
    const parts = partsOf(document, node)
    // In 3.1 a file may have no type at all, and only its encoding says what it holds.
    const { contentType } = objectOf(objectOf(encoding)[name])
    const isRaw = typeof contentType === 'string' && !isJsonType(contentType)
    const isFile = (it: JsonObject): boolean =>
      isBinary(it) || (isRaw && Object.keys(it).every((key) => key === 'description'))
    const isList = parts.some(({ items }) => items !== undefined && partsOf(document, items).some(isFile))
    const forms = [
      ...(parts.some(isFile) ? [fileSchema] : []),
      ...(isList ? [{ type: 'array', items: fileSchema }] : []),
    ]
    return forms.length > 0 ? [[name, forms.length === 1 ? forms[0] : { anyOf: forms }]] : []
  })
  return Object.fromEntries(fields)
}

/** The form's schema may be shared with a JSON body, so its fields are gathered into one of its own. */
function formSchema(document: Document, schemas: Schemas, node: Json | undefined, files: JsonObject): JsonObject {
  const properties = propertiesOf(partsOf(document, node))
  const required = new Set(partsOf(document, node, ['allOf']).flatMap((part) => listOf(part.required)))
  const form = schemas.convert({ type: 'object', properties, required: [...required] })
  return { ...form, properties: { ...objectOf(form.properties), ...files } }
}
