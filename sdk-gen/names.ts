import { ANY, type Reference, type Type } from './type.ts'

/** A repeated type shorter than this reads better in place, and a name would save little. */
const MIN_SHARED_CHARS = 300
/** Whole arguments and results are what the model looks for beside a tool, so they stay there for longer. */
const MIN_SHARED_ROOT_CHARS = 2000

/** All the types that print alike, in whichever tools they occur. */
interface Group {
  id: number
  type: Type
  /** A rough length of the printed text. */
  chars: number
  uses: number
  recursive: boolean
  isRoot?: boolean
  hint: string
  name?: string
}

/** Decides which types get a name: those that are recursive, and long ones that occur more than once. */
export class TypeNames {
  readonly #groups = new Map<Type, Group>()
  readonly #bySignature = new Map<string, Group>()
  readonly #suffixes = new Map<string, number>()
  readonly #entered = new Map<Type, Group>()
  #nextId = 0
  /** The types that have been given a name so far, in order. */
  readonly named: { name: string; type: Type }[] = []

  /** Counts one use of a type. Add every type before asking for any name. */
  add(type: Type, hint: string): void {
    const group = this.#group(type, hint)
    group.uses++
    group.isRoot = true
  }

  nameOf(type: Type): string | undefined {
    const group = this.#groups.get(type)
    if (!group || (type.kind === 'reference' && !group.recursive)) return undefined
    const minChars = group.isRoot ? MIN_SHARED_ROOT_CHARS : MIN_SHARED_CHARS
    if (!group.recursive && (group.uses < 2 || group.chars < minChars)) return undefined
    if (!group.name) {
      group.name = this.#uniqueName(group.hint)
      this.named.push({ name: group.name, type: group.type })
    }
    return group.name
  }

  #group(type: Type, hint: string): Group {
    const known = this.#groups.get(type)
    if (known) return known
    const group = type.kind === 'reference' ? this.#groupReference(type) : this.#groupByContent(type, hint)
    this.#groups.set(type, group)
    return group
  }

  #groupReference(type: Reference): Group {
    const entered = this.#entered.get(type)
    if (entered) {
      entered.recursive = true
      return entered
    }
    const own: Group = { id: this.#nextId++, type, chars: 0, uses: 0, recursive: false, hint: type.hint }
    this.#entered.set(type, own)
    const target = this.#group(type.target ?? ANY, type.hint)
    if (!own.recursive) return target
    target.uses++
    return own
  }

  #groupByContent(type: Type, hint: string): Group {
    const { label, children } = split(type, hint)
    const inner = children.map((child) => this.#group(child.type, child.hint))
    const signature = `${inner.map(({ id }) => id)} ${label}`
    let group = this.#bySignature.get(signature)
    if (!group) {
      const chars = inner.reduce((sum, child) => sum + child.chars, label.length)
      group = { id: this.#nextId++, type, chars, uses: 0, recursive: false, hint }
      this.#bySignature.set(signature, group)
      // Only for a new group: the parts of a repeated type are printed once, in its definition.
      for (const child of inner) child.uses++
    }
    return group
  }

  /** No global starts with `$`, and only the suffix has a `_`, so a name collides with nothing. */
  #uniqueName(hint: string): string {
    const words = hint.match(/[A-Za-z0-9]+/g) ?? ['Type']
    const name = `$${words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('')}`
    const count = (this.#suffixes.get(name) ?? 0) + 1
    this.#suffixes.set(name, count)
    return count === 1 ? name : `${name}_${count}`
  }
}

/** The types directly inside a type, and a label that holds everything else about it. */
function split(type: Type, hint: string): { label: string; children: { type: Type; hint: string }[] } {
  const hinted = (types: Type[]) => types.map((child) => ({ type: child, hint }))
  switch (type.kind) {
    case 'union':
      return { label: '|', children: hinted(type.members) }
    case 'array':
      return {
        label: `[${type.required}`,
        children: [...type.prefix, type.rest].map((item) => ({ type: item, hint: `${hint} item` })),
      }
    case 'object': {
      const properties = [...type.properties]
      return {
        label: `{${JSON.stringify(properties.map(([key, { required, doc }]) => [key, Number(required), doc]))}`,
        children: [
          ...properties.map(([key, property]) => ({ type: property.type, hint: key })),
          ...hinted([type.rest]),
        ],
      }
    }
    case 'literal':
      return { label: JSON.stringify(type.value), children: [] }
    default:
      return { label: type.kind === 'primitive' ? type.name : type.kind, children: [] }
  }
}
