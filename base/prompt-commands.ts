// What Markdown commands and skills share: both are typed as `/name arguments`, and become a message to the model.
import type { Disposer } from '../kernel/index.ts'
import type { Markdown } from './front-matter.ts'

const placeholder = /\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS|\$\{ARGUMENTS\}|\$(\d)(?!\d|[.,]\d)/g
/** In code, `$0` more likely belongs to the shell or to awk. */
const code = /```.*?```|`[^`\n]*`/gs

/** The body of a file, in which each name that its key `arguments` lists stands for the word at that position. */
export function templateOf({ body, list }: Markdown): string {
  const names = list('arguments') ?? []
  return body.replace(/\$(\w+(?:-\w+)*)/g, (whole, name: string) =>
    names.includes(name) ? `$ARGUMENTS[${names.indexOf(name)}]` : whole,
  )
}

/**
 * Fills in `$ARGUMENTS`, `$ARGUMENTS[0]` and `$1` to `$9`. If that leaves out a word, the arguments follow the text.
 * Claude Code has counted from both 0 and 1, so a template that uses `$0` counts from 0.
 */
export function fillArguments(template: string, args: string): string {
  const first = /\$0(?!\d|[.,]\d)/.test(template.replace(code, '')) ? 0 : 1
  const words = [...args.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map((match) => match[1] ?? match[2] ?? match[0])
  const found = new Set(template.match(placeholder))
  // With no `$4` before it, `$5` is more likely a price or a column.
  const isPosition = (position: number): boolean => position === first || (position > first && isUsed(position - 1))
  const isUsed = (position: number): boolean =>
    found.has(`$ARGUMENTS[${position - first}]`) || (found.has(`$${position}`) && isPosition(position))
  const unused = new Set(words.keys())
  const word = (index: number): string => {
    unused.delete(index)
    return words[index] ?? ''
  }
  const filled = template.replace(placeholder, (whole, index?: string, position?: string) => {
    if (index !== undefined) return word(Number(index))
    if (position !== undefined) return isPosition(Number(position)) ? word(Number(position) - first) : whole
    unused.clear()
    return args
  })
  return unused.size > 0 ? `${filled}\n\nARGUMENTS: ${args}` : filled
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
