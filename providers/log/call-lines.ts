// A long log is almost all calls, of four lines each. Reading their fixed parts here, and leaving only arguments and
// values to JSON.parse, saves a third of the time to decode it.

import { parseJson } from '../../base/json.ts'
import type { Json, JsonObject } from '../../seams/json.ts'

/** `#` stands for a whole number that is small enough to be exact. */
const shapes = [
  /tool\/call","data":/,
  /tool\/start","data":{"call":#,"decision":(?={[^{}]*}}}\n)/,
  /tool\/result","data":{"call":#,"status":"ok","value":/,
  /program\/wake","data":{"call":#,"settled":\[#]}}\n/,
]
const anyShape = `{"seq":#,"time":#,"type":"(?:${shapes.map(({ source }) => source).join('|')})`
const callLine = new RegExp(anyShape.replaceAll('#', '(?:0|[1-9]\\d{0,14})'), 'y')

/** Reads lines of one text where they stand, since a slice is slower to read. */
export class CallLines {
  readonly #text: string
  #at = 0
  /** One call after another is allowed for the same reason. */
  #decided: { text: string; decision?: Json } = { text: '' }

  constructor(text: string) {
    this.#text = text
  }

  /** What JSON.parse would give for a line in one of the shapes. For any other, and for a damaged one, nothing. */
  read(start: number, end: number): JsonObject | undefined {
    const text = this.#text
    this.#at = callLine.lastIndex = start
    if (!callLine.test(text) || text[end - 1] !== '}' || text[end - 2] !== '}') return undefined
    const seq = this.#numberAfter('{"seq":')
    const time = this.#numberAfter(',"time":')
    // This letter tells the four types apart.
    switch (text[this.#at + ',"type":"tool/'.length]) {
      case 'c': {
        const data = parseJson(text.slice(callLine.lastIndex, end - 1))
        return data === undefined ? undefined : { seq, time, type: 'tool/call', data }
      }
      case 's': {
        const call = this.#numberAfter(',"type":"tool/start","data":{"call":')
        const decision = this.#decision(text.slice(callLine.lastIndex, end - 2))
        return decision === undefined ? undefined : { seq, time, type: 'tool/start', data: { call, decision } }
      }
      case 'r': {
        const call = this.#numberAfter(',"type":"tool/result","data":{"call":')
        const value = parseJson(text.slice(callLine.lastIndex, end - 2))
        return value === undefined ? undefined : { seq, time, type: 'tool/result', data: { call, status: 'ok', value } }
      }
      default: {
        const call = this.#numberAfter(',"type":"program/wake","data":{"call":')
        return { seq, time, type: 'program/wake', data: { call, settled: [this.#numberAfter(',"settled":[')] } }
      }
    }
  }

  /** Moves past `before`, which the line's shape has shown to be next, and past the number. */
  #numberAfter(before: string): number {
    let number = 0
    for (this.#at += before.length; ; this.#at++) {
      const digit = this.#text.charCodeAt(this.#at) - 48
      if (!(digit >= 0 && digit <= 9)) return number
      number = number * 10 + digit
    }
  }

  #decision(text: string): Json | undefined {
    if (text !== this.#decided.text) this.#decided = { text, decision: parseJson(text) }
    return this.#decided.decision
  }
}
