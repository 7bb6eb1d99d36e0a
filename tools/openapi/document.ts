import { $RefParser } from '@apidevtools/json-schema-ref-parser'
import { parse } from 'yaml'
import { isObject, parseJson } from '../../base/json.ts'
import type { Json, JsonObject } from '../../seams/json.ts'
import { reasonOf } from './http.ts'
import type { Sources } from './sources.ts'

export interface Document {
  root: JsonObject
  problems: Set<string>
  /** The object itself, or what its `$ref` points at. Anything else gives an empty object. */
  follow(node: Json | undefined): JsonObject
}

/** The document without its other parts. Throws if it is not OpenAPI 3. */
export async function parseRoot(sources: Sources): Promise<JsonObject> {
  const root = parsePart(await sources.read(sources.root), sources.root)
  if (!isObject(root) || !/^3(\.[01]\b|$)/.test(String(root.openapi))) {
    const isSwagger = isObject(root) && root.swagger !== undefined
    throw new Error(isSwagger ? 'it is Swagger 2, so convert it to OpenAPI 3' : 'it is not OpenAPI 3.0 or 3.1')
  }
  return root
}

export async function parseDocument(sources: Sources): Promise<Document> {
  const root = await parseRoot(sources)
  const problems = new Set<string>()
  const unread = new Set<string>()

  async function read({ url }: { url: string }): Promise<object> {
    try {
      return { part: parsePart(await sources.read(url), url) }
    } catch (error) {
      unread.add(url)
      problems.add(`${url} is not followed: ${reasonOf(error).split('\n')[0]}.`)
      return { part: {} }
    }
  }

  // The library's own readers are off, so that `sources` alone decides what may be read.
  const references = await new $RefParser().resolve(sources.root, root, {
    resolve: { file: false, http: false, sources: { order: 1, canRead: true, read } },
    parse: { parsed: { order: 1, canParse: true, allowEmpty: true, parse: partOf } },
  })
  const targets = new Map<string, JsonObject>()

  function targetOf(reference: string): JsonObject {
    try {
      return objectOf(references.get(reference) as Json)
    } catch {
      if (!unread.has(reference.replace(/#.*/, '')))
        problems.add(`${reference.replace(sources.root, '')} points at nothing.`)
      return {}
    }
  }

  function follow(node: Json | undefined): JsonObject {
    const { $ref } = objectOf(node)
    if (typeof $ref !== 'string') return objectOf(node)
    const target = targets.get($ref) ?? targetOf($ref)
    targets.set($ref, target)
    return target
  }

  return { root, problems, follow }
}

export const objectOf = (node: Json | undefined): JsonObject => (isObject(node) ? node : {})
export const listOf = (node: Json | undefined): Json[] => (Array.isArray(node) ? node : [])

const partOf = ({ data }: { data: unknown }): Json => (data as { part: Json }).part

function parsePart(bytes: Buffer, url: string): Json {
  const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n')
  const part = parseJson(text) ?? parse(text, { merge: true, maxAliasCount: 10_000, logLevel: 'error' })
  anchorReferences(part, url, new Set())
  return part
}

/** Makes each `$ref` absolute, so that it means the same wherever its object is used. */
function anchorReferences(node: Json | undefined, url: string, seen: Set<object>): void {
  if (typeof node !== 'object' || node === null || seen.has(node)) return
  seen.add(node)
  for (const child of Object.values(node)) anchorReferences(child, url, seen)
  if (isObject(node) && typeof node.$ref === 'string' && URL.canParse(node.$ref, url))
    node.$ref = new URL(node.$ref, url).href
}
