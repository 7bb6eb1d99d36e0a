// Declares carried variables for the check, which takes every type for a fact. So the types come from the values.
//
// An object that came from a tool is declared as either that tool's result or what it really holds, for example
// `Awaited<ReturnType<(typeof tools)["read"]>> | { "path": string; … }`. The first part has the optional fields, and the
// second has any that a program added. If the tool has gone, the first part is `any`, and so is the whole.
import type { FunctionSource, Slot, Snapshot, SnapshotObject } from '../../seams/variables.ts'

const MAX_DEPTH = 6
const MAX_FIELDS = 64
const MAX_ITEM_TYPES = 8
const MAX_CHARS = 20_000
/** Past this many objects in one snapshot, the rest are `any`. */
const MAX_VISITS = 50_000

/** `untyped` are variables that may change out of the check's sight. */
export function declareVariables(snapshot: Snapshot, untyped: ReadonlySet<string>): string {
  const types = new Types(snapshot)
  const mayChange = reachable(
    snapshot,
    snapshot.values.flatMap(([name, slot]) => (untyped.has(name) ? [slot] : [])),
  )
  const declarations = snapshot.values.map(([name, slot]) => {
    const changes =
      untyped.has(name) ||
      (mayChange.size > 0 && [...reachable(snapshot, [slot])].some((object) => mayChange.has(object)))
    return `declare let ${name}: ${changes ? 'any' : types.of(slot, 0)}\n`
  })
  return declarations.join('')
}

function objectAt({ objects }: Snapshot, slot: Slot): SnapshotObject | undefined {
  return Array.isArray(slot) && typeof slot[0] === 'number' ? objects[slot[0]] : undefined
}

function reachable(snapshot: Snapshot, slots: Slot[]): Set<SnapshotObject> {
  const found = new Set<SnapshotObject>()
  const add = (slot: Slot): void => {
    const object = objectAt(snapshot, slot)
    if (object) found.add(object)
  }
  slots.forEach(add)
  for (const [, contents, properties] of found) {
    contents.forEach(add)
    properties.forEach(add)
  }
  return found
}

/** The variables that are functions, or have one inside. */
export function holdingFunctions(snapshot: Snapshot): string[] {
  if (snapshot.functions.length === 0) return []
  const holds = (slot: Slot): boolean => [...reachable(snapshot, [slot])].some(([kind]) => kind === 'Function')
  return snapshot.values.flatMap(([name, slot]) => (holds(slot) ? name : []))
}

function typeOfFunction(source: FunctionSource | undefined): string {
  if (source?.returns === undefined) return source?.async ? '((...values: any[]) => Promise<any>)' : 'any'
  const path = source.returns.split('.').map((name) => `[${JSON.stringify(name)}]`)
  return `((...values: any[]) => Promise<Awaited<ReturnType<(typeof tools)${path.join('')}>>>)`
}

class Types {
  readonly #snapshot: Snapshot
  #visits = 0

  constructor(snapshot: Snapshot) {
    this.#snapshot = snapshot
  }

  of(slot: Slot, depth: number): string {
    if (slot !== null && !Array.isArray(slot)) return typeof slot
    const object = objectAt(this.#snapshot, slot)
    if (!object || depth > MAX_DEPTH || ++this.#visits > MAX_VISITS) return 'any'
    const type = this.#ofObject(object, depth + 1)
    return type.length > MAX_CHARS ? 'any' : type
  }

  #ofObject([kind, contents, properties, origin]: SnapshotObject, depth: number): string {
    if (kind === 'Object' || kind === 'null') return this.#ofFields(properties, origin, depth)
    if (properties.length > 0) return 'any'
    if (kind === 'Array') return `Array<${this.#ofItems(contents, depth)}>`
    if (kind === 'Set') return `Set<${this.#ofItems(contents, depth)}>`
    if (kind === 'Map')
      return `Map<any, ${this.#ofItems(
        contents.filter((_, at) => at % 2 === 1),
        depth,
      )}>`
    return kind === 'Function' ? typeOfFunction(this.#snapshot.functions[contents[0] as number]) : 'any'
  }

  #ofItems(items: Slot[], depth: number): string {
    const types = new Set<string>()
    for (const item of items) {
      types.add(this.of(item, depth))
      if (types.has('any') || types.size > MAX_ITEM_TYPES) return 'any'
    }
    return [...types].join(' | ') || 'any'
  }

  #ofFields(properties: Slot[], origin: number | undefined, depth: number): string {
    if (properties.length > 2 * MAX_FIELDS) return 'any'
    let fields = ''
    for (let at = 0; at < properties.length; at += 2) {
      fields += `${JSON.stringify(properties[at])}: ${this.of(properties[at + 1] as Slot, depth)}; `
    }
    if (origin !== undefined) return `${this.#snapshot.origins[origin]} | { ${fields}}`
    // The check never judges an object that a program made, only the results inside it.
    return fields.includes('typeof tools') ? `{ ${fields}[key: string]: any }` : 'any'
  }
}
