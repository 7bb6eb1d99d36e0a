import { type AutocompleteItem, type AutocompleteProvider, fuzzyFilter } from '@earendil-works/pi-tui'
import { displayPath } from '../../base/paths.ts'
import { brief } from '../../base/text.ts'
import type { Harness } from '../../seams/harness.ts'
import { plain } from '../render/plain.ts'

const freshMs = 5000

/** Completes `/command` at the start of a message, and `@file` anywhere. */
export function completer(harness: Harness): AutocompleteProvider {
  let listing: { at: number; paths: Promise<string[]> } | undefined

  async function list(): Promise<string[]> {
    const fs = harness.service('fs')
    const paths = (await fs.list(fs.root, AbortSignal.timeout(freshMs))).map((path) => displayPath(fs.root, path))
    // The editor shows its text as it is, so a name with control characters is not offered.
    return paths.filter((path) => plain(path) === path && !/[\n\t]/.test(path)).sort()
  }

  async function files(query: string): Promise<AutocompleteItem[]> {
    if (!listing || Date.now() - listing.at > freshMs) listing = { at: Date.now(), paths: list().catch(() => []) }
    // A value has no @, because the editor would select the first that begins with what was typed, whatever its rank.
    return rankByName(await listing.paths, query)
      .slice(0, 50)
      .map((path) => ({ label: path, value: path.includes(' ') ? JSON.stringify(path) : path }))
  }

  function commands(start: string): AutocompleteItem[] {
    return harness
      .service('commands')
      .list()
      .filter(({ name }) => name.startsWith(start))
      .map(({ name, description }) => ({
        value: `/${name}`,
        label: plain(`/${name}`),
        description: plain(brief(description)),
      }))
  }

  return {
    async getSuggestions(lines, line, column) {
      const before = lines[line]?.slice(0, column) ?? ''
      const [prefix] = (lines.length === 1 && /^\/[\w-]*$/.exec(before)) || /(?<=^|\s)@\S*$/.exec(before) || []
      if (!prefix) return null
      const items = prefix.startsWith('/') ? commands(prefix.slice(1)) : await files(prefix.slice(1))
      return items.length > 0 ? { items, prefix } : null
    },
    applyCompletion(lines, cursorLine, column, item, prefix) {
      const value = prefix.startsWith('@') ? `@${item.value}` : item.value
      const line = lines[cursorLine] ?? ''
      // The list may be older than the last keys typed. What it no longer fits is left alone.
      const [typed = ''] = /\S*$/.exec(line.slice(0, column)) ?? []
      const fits = value.startsWith('/') ? typed.startsWith('/') && value.startsWith(typed) : typed.startsWith('@')
      if (!fits) return { lines, cursorLine, cursorCol: column }
      const head = `${line.slice(0, column - typed.length)}${value} `
      return { lines: lines.with(cursorLine, head + line.slice(column)), cursorLine, cursorCol: head.length }
    },
  }
}

/** First the files whose name begins with the query, then those whose name holds it, then looser matches. */
function rankByName(paths: string[], query: string): string[] {
  const wanted = query.toLowerCase()
  const rankOf = (path: string): number => {
    const name = path.slice(path.lastIndexOf('/') + 1)
    const tests = [name.split('.')[0] === wanted, name.startsWith(wanted), name.includes(wanted), path.includes(wanted)]
    return [...tests, true].indexOf(true)
  }
  return fuzzyFilter(paths, query, (path) => path)
    .map((path) => ({ path, rank: rankOf(path.toLowerCase()) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ path }) => path)
}
