// Reports the program's variables at chosen calls. Only a program compiled for inspection ever calls `noteScope`.
import type { Setup } from '../wire/protocol.ts'
import { show } from './format.ts'
import { ask, tell } from './host.ts'
import { global, quote, SafeMap, slice } from './primordials.ts'

const maxChars = 2000
let target: Setup['inspect']
const carried = new SafeMap<string, true>()
let reported = 0
let read: (name: string) => unknown

export function setInspection(inspect: Setup['inspect']): void {
  target = inspect
}

/** A variable of an earlier program is a global, but unlike the others it is worth showing. */
export function showWhenInspected(name: string): void {
  carried.set(name, true)
}

/** Spread after the last argument of every call, so that it runs just before the callee and adds no argument. */
export function noteScope(reader: typeof read): [] {
  read = reader
  return []
}

function printed(name: string): string | undefined {
  try {
    const value = read(name)
    const isBuiltIn = !carried.has(name) && name in global && value === global[name]
    if (typeof value === 'function' || isBuiltIn) return undefined
    const text = show(value, { maxCollectionLength: 100, maxStringLength: maxChars, depth: 6 })
    return text.length > maxChars ? `${slice(text, 0, maxChars)}...` : text
  } catch {
    // Out of scope here, or not yet initialised.
    return undefined
  }
}

export function stopIfInspected(n: number): void {
  if (!target || n !== target.at[reported]) return
  let members = ''
  for (let index = 0; index < target.names.length; index++) {
    const name = target.names[index] as string
    const text = printed(name)
    if (text !== undefined) members += `${members === '' ? '' : ','}${quote(name)}:${quote(text)}`
  }
  const send = ++reported === target.at.length ? ask : tell
  send(`["variables",${n},{${members}}]`)
}
