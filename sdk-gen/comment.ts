import { isSchema, type Schema, type SchemaDocument } from './document.ts'

const MAX_DEFAULT_CHARS = 80
const MAX_NOTED_MAXIMUM = 1_000_000

/** Text that is safe inside a doc comment. Blank lines and indentation cost tokens and say little, so they go. */
export function commentText(text: unknown): string {
  if (typeof text !== 'string') return ''
  return text
    .split(/[\n\r\u2028\u2029]/)
    .map((line) => line.trim())
    .filter(Boolean)
    .join('\n')
    .replaceAll('*/', '*\\/')
}

/** The one-line doc comment of a property: its description, then what its type cannot say. */
export function describeProperty(schema: unknown, document: SchemaDocument): string {
  if (!isSchema(schema)) return ''
  const description = findDescription(schema, document)
  const notes = [
    schema.deprecated === true && !/deprecated/i.test(description) ? '@deprecated' : '',
    typeof schema.format === 'string' && schema.type === 'string' ? `@format ${schema.format}` : '',
    maximumNote(schema.maximum, description),
    defaultNote(schema.default, description),
  ]
  return commentText([description, ...notes].join('\n')).replaceAll('\n', ' ')
}

/** Generators often leave the description on the target of a `$ref`, a branch of a union or the items of an array. */
function findDescription(schema: Schema, document: SchemaDocument, depth = 0): string {
  if (typeof schema.description === 'string') return schema.description
  if (depth > 2) return ''
  const inner = ['$ref' in schema && document.resolve(schema), schema.allOf, schema.anyOf, schema.oneOf, schema.items]
  const found = inner.flat().map((part) => (isSchema(part) ? findDescription(part, document, depth + 1) : ''))
  return [...new Set(found)].filter(Boolean).join(' | ')
}

/** A low ceiling, such as that of a page size, is the bound that a model would break. */
function maximumNote(value: unknown, description: string): string {
  const isLow = typeof value === 'number' && value <= MAX_NOTED_MAXIMUM
  return isLow && !description.includes(String(value)) ? `@max ${value}` : ''
}

function defaultNote(value: unknown, description: string): string {
  if (value === undefined || value === null || /default/i.test(description)) return ''
  const json = JSON.stringify(value)
  return json.length > MAX_DEFAULT_CHARS ? '' : `@default ${json}`
}
