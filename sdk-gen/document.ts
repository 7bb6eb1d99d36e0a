export type Schema = Record<string, unknown>

export const isSchema = (value: unknown): value is Schema =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

const ROOT_URI = 'schema:/root'
const DATA_KEYWORDS = new Set(['const', 'default', 'enum', 'examples'])
const MAP_KEYWORDS = new Set([
  '$defs',
  'definitions',
  'dependencies',
  'dependentSchemas',
  'patternProperties',
  'properties',
])

/** One JSON Schema and the `$ref` targets inside it. Nothing outside it is ever fetched. */
export class SchemaDocument {
  /** `modern` is 2019-09 or later, `legacy` is draft 7 or earlier. */
  readonly dialect: 'modern' | 'legacy' | 'unstated'
  readonly #root: unknown
  readonly #baseUris = new Map<Schema, string>()
  readonly #byUri = new Map<string, Schema>()

  constructor(root: unknown) {
    this.#root = root
    const declared = isSchema(root) && typeof root.$schema === 'string' ? root.$schema : ''
    if (declared.includes('/draft/20')) this.dialect = 'modern'
    else this.dialect = declared.includes('/draft-0') ? 'legacy' : 'unstated'
  }

  /** What the `$ref` of `schema` points at, or undefined if that is not in this document. */
  resolve(schema: Schema): unknown {
    // Most schemas have no `$ref`, so they are never indexed.
    if (this.#baseUris.size === 0) this.#index(this.#root, ROOT_URI)
    const location = locate(schema.$ref, this.#baseUris.get(schema) ?? ROOT_URI)
    if (!location) return undefined
    const { uri, fragment } = location
    if (fragment && !fragment.startsWith('/')) return this.#byUri.get(`${uri}#${fragment}`)
    return fragment.split('/').slice(1).reduce<unknown>(followPointer, this.#byUri.get(uri))
  }

  #index(node: unknown, outerUri: string): void {
    if (Array.isArray(node)) for (const item of node) this.#index(item, outerUri)
    if (!isSchema(node) || this.#baseUris.has(node)) return
    const uri = this.#register(node, outerUri)
    for (const [keyword, value] of Object.entries(node)) {
      if (DATA_KEYWORDS.has(keyword)) continue
      this.#index(MAP_KEYWORDS.has(keyword) && isSchema(value) ? Object.values(value) : value, uri)
    }
  }

  #register(schema: Schema, outerUri: string): string {
    const isRoot = schema === this.#root
    const ignoresId = '$ref' in schema && this.dialect !== 'modern' && !isRoot
    const id = ignoresId ? undefined : locate(schema.$id, outerUri)
    const uri = id?.uri ?? outerUri
    this.#baseUris.set(schema, uri)
    if (isRoot || uri !== outerUri) this.#byUri.set(uri, schema)
    for (const anchor of [id?.fragment, schema.$anchor, schema.$dynamicAnchor]) {
      if (anchor && typeof anchor === 'string') this.#byUri.set(`${uri}#${anchor}`, schema)
    }
    return uri
  }
}

function locate(reference: unknown, baseUri: string): { uri: string; fragment: string } | undefined {
  if (typeof reference !== 'string') return undefined
  const [path = '', fragment = ''] = reference.split('#')
  try {
    return { uri: path ? new URL(path, baseUri).href : baseUri, fragment: decodeURIComponent(fragment) }
  } catch {
    return undefined
  }
}

function followPointer(node: unknown, segment: string): unknown {
  const key = segment.replaceAll('~1', '/').replaceAll('~0', '~')
  return typeof node === 'object' && node !== null && Object.hasOwn(node, key) ? (node as Schema)[key] : undefined
}
