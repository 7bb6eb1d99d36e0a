import type { Slot, Snapshot } from '../../../seams/variables.ts'
import { define } from '../primordials.ts'
import { type Kind, kinds } from './kinds.ts'

/** Makes the objects of a snapshot again, in its order, and gives them with the variables. `functions` are its own. */
export function unpack(snapshot: Snapshot, functions: object[]): { objects: object[]; values: [string, unknown][] } {
  const objects = new Array<object>(snapshot.objects.length)

  function objectAt(index: number): object {
    const [name, contents] = snapshot.objects[index] as Snapshot['objects'][number]
    if (name === 'Function') return functions[contents[0] as number] as object
    const kind = kinds.get(name) as Kind
    return kind.make((kind.fill ? [] : contents.map(read)) as never)
  }

  function read(slot: Slot): unknown {
    if (!Array.isArray(slot)) return slot
    const [first, text] = slot
    if (first === 'undefined') return undefined
    if (first === 'number') return Number(text)
    if (first === 'bigint') return BigInt(text as string)
    objects[first] ??= objectAt(first)
    return objects[first]
  }

  snapshot.objects.forEach(([name, contents, properties], index) => {
    const object = read([index]) as object
    kinds.get(name)?.fill?.(object as never, contents.map(read))
    for (let at = 0; at < properties.length; at += 2) {
      const key = properties[at] as string
      const value = read(properties[at + 1] as Slot)
      // Assigning is faster, but would not make a property of an inherited name such as `__proto__`.
      if (key in object) define(object, key, value, true)
      else (object as Record<string, unknown>)[key] = value
    }
  })
  return { objects, values: snapshot.values.map(([name, slot]) => [name, read(slot)]) }
}
