// What Markdown commands and skills share: both are typed as `/name arguments`, and become a message to the model.
import type { Disposer } from '../kernel/index.ts'

const placeholder = /\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS|\$([1-9])(?!\d|[.,]\d)/g

/** Fills in `$ARGUMENTS`, `$ARGUMENTS[0]` and `$1` to `$9`. If the template has none, the arguments follow it. */
export function fillArguments(template: string, args: string): string {
  if (template.search(placeholder) < 0) return args ? `${template}\n\nARGUMENTS: ${args}` : template
  const words = [...args.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map((match) => match[1] ?? match[2] ?? match[0])
  return template.replace(placeholder, (_, index?: string, position?: string) => {
    if (index !== undefined) return words[Number(index)] ?? ''
    return position === undefined ? args : (words[Number(position) - 1] ?? '')
  })
}

/** A name as it can be typed after a slash. A folder becomes a prefix, as in `git:commit`. */
export const commandName = (name: string): string =>
  name
    .normalize()
    .replaceAll('/', ':')
    .replace(/[^\p{L}\p{N}_:.-]+/gu, '-')

/** Gives a function that keeps one registration for each item of a list, and renews only those that have changed. */
export function keepRegistered<Item extends { name: string }>(
  register: (item: Item) => Disposer | undefined,
): (items: Item[]) => Promise<void> {
  const registered = new Map<string, Disposer>()
  let updating = Promise.resolve()
  async function update(items: Item[]): Promise<void> {
    const wanted = new Map(items.map((item) => [JSON.stringify(item), item]))
    for (const [key, dispose] of registered) {
      if (wanted.has(key)) continue
      registered.delete(key)
      await dispose()
    }
    for (const [key, item] of wanted) {
      const dispose = registered.has(key) ? undefined : register(item)
      if (dispose) registered.set(key, dispose)
    }
  }
  return (items) => {
    const run = (): Promise<void> => update(items)
    updating = updating.then(run, run)
    return updating
  }
}
