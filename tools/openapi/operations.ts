import { brief } from '../../base/text.ts'
import type { Json, JsonObject } from '../../seams/json.ts'
import { bodyOf } from './bodies.ts'
import { type Catalog, isJsonType, type Operation, type Parameter, type Security } from './catalog.ts'
import { type Document, listOf, objectOf, parseDocument } from './document.ts'
import { Schemas } from './schemas.ts'
import type { Sources } from './sources.ts'

const methods = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch']
const locations = ['path', 'query', 'header', 'cookie'] as const
/** These say how or where a request is sent, so they are never a program's to set. */
const reservedHeader = /^(accept|content-type|content-length|authorization|host|connection|transfer-encoding)$/i
const bearer: Security = { in: 'header', name: 'Authorization', scheme: 'Bearer' }

export async function buildCatalog(sources: Sources): Promise<Catalog> {
  const document = await parseDocument(sources)
  const request = new Schemas(document, 'request')
  const response = new Schemas(document, 'response')
  const found = Object.entries(objectOf(document.root.paths))
    .filter(([path]) => !path.startsWith('x-'))
    .flatMap(([path, node]) => {
      const item = document.follow(node)
      const present = Object.keys(item).filter((key) => methods.includes(key))
      return present.map((method) => ({ path, item, method, node: document.follow(item[method]) }))
    })
  const ids = new Set(found.map(({ node }) => textOf(node.operationId)))
  const taken = new Set<string>()
  const operations = found.map(({ path, item, method, node }): Operation => {
    const id = textOf(node.operationId)
    const stem = id || [method, ...(path.match(/[\p{L}\p{N}]+/gu) ?? [])].join('_')
    let name = stem
    for (let count = 2; taken.has(name) || (name !== id && ids.has(name)); count++) name = `${stem}_${count}`
    taken.add(name)
    const body = ['get', 'head'].includes(method) ? undefined : bodyOf(document, request, node)
    const declared = [...listOf(item.parameters), ...listOf(node.parameters)].map(document.follow)
    for (const it of declared.filter((each) => each.name && !locations.some((location) => location === each.in)))
      document.problems.add(
        `${name} goes without its parameter ${it.name}: "in" must be one of ${locations.join(', ')}.`,
      )
    return {
      name,
      description: describe(node, `${method.toUpperCase()} ${path}`),
      method: method.toUpperCase(),
      path,
      server: serverOf([node, item, document.root]),
      parameters: parametersOf(declared, path, request, body ? ['body'] : []),
      body,
      security: securityOf(document, node),
      ...(method !== 'head' && resultOf(document, response, node)),
    }
  })
  const definitions = { request: request.definitions, response: response.definitions }
  return { operations, definitions, problems: [...document.problems] }
}

const textOf = (node: Json | undefined): string => (['string', 'number'].includes(typeof node) ? String(node) : '')

function describe({ summary, description, deprecated }: JsonObject, route: string): string {
  const parts = [textOf(summary), brief(textOf(description), 600), deprecated === true ? 'Deprecated.' : '', route]
  return parts.filter(Boolean).join('\n')
}

function serverOf(nearestFirst: JsonObject[]): string {
  const { url, variables } = objectOf(nearestFirst.flatMap(({ servers }) => listOf(servers))[0])
  const fill = (whole: string, name: string): string => String(objectOf(objectOf(variables)[name]).default ?? whole)
  return textOf(url).replace(/\{([^}]+)\}/g, fill) || '/'
}

/** A parameter whose name is taken gets its location as a prefix, as in `query_id`. */
function parametersOf(declared: JsonObject[], path: string, schemas: Schemas, taken: string[]): Parameter[] {
  const implied = [...path.matchAll(/\{([^}]+)\}/g)].map(([, name]): JsonObject => ({ in: 'path', name: String(name) }))
  // A later declaration overrides an earlier one.
  const distinct = [...new Map([...implied, ...declared].map((it) => [`${it.in} ${it.name}`, it])).values()]
  return locations.flatMap((location) =>
    distinct
      .filter((node) => node.in === location && textOf(node.name))
      .filter((node) => location !== 'header' || !reservedHeader.test(textOf(node.name)))
      .map((node): Parameter => {
        const name = textOf(node.name)
        let key = name
        while (taken.includes(key)) key = `${location}_${key}`
        taken.push(key)
        const [content] = Object.values(objectOf(node.content))
        const usual = location === 'query' || location === 'cookie' ? 'form' : 'simple'
        const style = content ? 'json' : textOf(node.style) || usual
        const schema = schemas.convert(node.schema ?? objectOf(content).schema)
        if (node.description) schema.description = brief(textOf(node.description), 400)
        const explode = Boolean(node.explode ?? style === 'form')
        return { key, name, in: location, style, explode, required: location === 'path' || !!node.required, schema }
      }),
  )
}

function securityOf({ root, follow }: Document, operation: JsonObject): Security | undefined {
  if (Array.isArray(operation.security) && operation.security.length === 0) return undefined
  const schemes = objectOf(objectOf(root.components).securitySchemes)
  const wanted = listOf(operation.security ?? root.security).flatMap((option) => Object.keys(objectOf(option)))
  const scheme = follow(schemes[wanted[0] ?? Object.keys(schemes)[0] ?? ''])
  if (scheme.type === 'apiKey')
    return { in: scheme.in === 'query' || scheme.in === 'cookie' ? scheme.in : 'header', name: textOf(scheme.name) }
  return /^basic$/i.test(textOf(scheme.scheme)) ? { ...bearer, scheme: 'Basic' } : bearer
}

/** The result's type covers every response of success. */
function resultOf(document: Document, schemas: Schemas, operation: JsonObject): Pick<Operation, 'accept' | 'output'> {
  const successes = Object.entries(objectOf(operation.responses)).filter(([status]) => status.startsWith('2'))
  let accept: string | undefined
  const branches = successes.map(([, node]): JsonObject => {
    const content = objectOf(document.follow(node).content)
    const types = Object.keys(content)
    const type = types.find(isJsonType) ?? types[0]
    if (type === undefined) return { type: 'null' }
    accept ??= type
    return isJsonType(type) || type === '*/*' ? schemas.convert(objectOf(content[type]).schema) : { type: 'string' }
  })
  // Many documents describe no content for a response that has some.
  if (accept === undefined) return {}
  return { accept, output: branches.length === 1 ? branches[0] : { anyOf: branches } }
}
