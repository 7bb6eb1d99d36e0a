// When a value fits no branch of a union, a validator lists the faults of every branch. If a key such as `kind` tells
// the branches apart, only the faults of the branch that it names are of use. So for wording an error, and never for
// deciding one, such a union is rewritten as "if kind is a, then the first branch; if kind is b, then the second".
import { isObject } from '../../base/json.ts'

type Node = Record<string, unknown>

export function withTagsDeciding(root: Node): Node {
  function rewrite(node: unknown): unknown {
    if (Array.isArray(node)) return node.map(rewrite)
    if (!isObject(node)) return node
    const copy: Node = Object.fromEntries(Object.entries(node).map(([key, value]) => [key, rewrite(value)]))
    for (const keyword of ['oneOf', 'anyOf']) {
      const branches = copy[keyword]
      const conditional = Array.isArray(branches) && asConditional(root, branches)
      if (!conditional) continue
      delete copy[keyword]
      copy.allOf = [...(Array.isArray(copy.allOf) ? copy.allOf : []), conditional]
    }
    return copy
  }
  return rewrite(root) as Node
}

function asConditional(root: Node, branches: unknown[]): Node | undefined {
  const objects = branches.filter((branch) => Object.keys(propertiesOf(root, branch)).length > 0)
  const others = branches.filter((branch) => !objects.includes(branch))
  if (objects.length < 2) return undefined
  for (const key of Object.keys(propertiesOf(root, objects[0]))) {
    const tags = objects.map((branch) => literalsOf(follow(root, propertiesOf(root, branch)[key])))
    const all = tags.flat()
    if (tags.some((own) => own.length === 0) || new Set(all).size < all.length) continue
    const tagged = (values: unknown): Node => ({ required: [key], properties: { [key]: { enum: values } } })
    const cases = objects.map((branch, index) => conditional(tagged(tags[index]), branch))
    const otherwise = others.length > 0 ? { anyOf: others } : { type: 'object' }
    return { ...conditional({ type: 'object' }, { allOf: [tagged(all), ...cases] }), else: otherwise }
  }
  return undefined
}

function conditional(test: Node, consequence: unknown): Node {
  // biome-ignore lint/suspicious/noThenProperty: this is the keyword of JSON Schema
  return { if: test, then: consequence }
}

function propertiesOf(root: Node, branch: unknown): Node {
  const schema = follow(root, branch)
  const parts = [schema, ...(Array.isArray(schema.allOf) ? schema.allOf.map((part) => follow(root, part)) : [])]
  return Object.assign({}, ...parts.map(({ properties }) => properties))
}

function literalsOf(schema: Node): unknown[] {
  if ('const' in schema) return [schema.const]
  return Array.isArray(schema.enum) ? schema.enum : []
}

/** The schema itself, or the one in the same document that it refers to. */
function follow(root: Node, schema: unknown): Node {
  if (!isObject(schema)) return {}
  if (typeof schema.$ref !== 'string' || !schema.$ref.startsWith('#/')) return schema
  let target: unknown = root
  for (const key of schema.$ref.split('/').slice(1))
    target = Object(target)[key.replaceAll('~1', '/').replaceAll('~0', '~')]
  return isObject(target) ? target : {}
}
