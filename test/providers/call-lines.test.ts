import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseJson } from '../../base/json.ts'
import { CallLines } from '../../providers/log/call-lines.ts'

const number = fc.oneof(fc.nat(20), fc.integer({ min: 0, max: 10 ** 14 }))
const json = fc.jsonValue({ maxDepth: 2, stringUnit: 'binary' })
const decision = fc.record({ by: fc.constantFrom('mode', 'rule'), kind: fc.constant('allow') })
const plain = { noNullPrototype: true }
const event = (type, data) =>
  fc.record({ seq: number, time: number, type: fc.constant(type), data: fc.record(data, plain) }, plain)

const usual = fc
  .oneof(
    event('tool/call', { tool: fc.string(), args: json, parent: number }),
    event('tool/start', { call: number, decision }),
    event('tool/result', { call: number, status: fc.constant('ok'), value: json }),
    event('program/wake', { call: number, settled: fc.tuple(number) }),
  )
  .map((made) => JSON.stringify(made))

const pieces = ['', '}', '{', ']', '"', ',', ' ', '\r', '0', '-', '.5', 'e3', '9'.repeat(17), ',"more":{}', ',"call":1']
const changed = fc
  .tuple(usual, fc.nat(), fc.nat(2), fc.constantFrom(...pieces), fc.boolean())
  .map(([line, place, removed, piece, nearEnd]) => {
    const at = nearEnd ? line.length - (place % 5) : place % line.length
    return line.slice(0, at) + piece + line.slice(at + removed)
  })

function readAll(lines: string[]) {
  const reader = new CallLines(`${lines.join('\n')}\n`)
  let start = 0
  return lines.map((line) => {
    const read = reader.read(start, start + line.length)
    start += line.length + 1
    return read
  })
}

test('the usual lines of a call are read as JSON.parse reads them', () => {
  const property = fc.property(fc.array(usual), (lines) => {
    expect(JSON.stringify(readAll(lines))).toBe(`[${lines}]`)
  })
  fc.assert(property, { seed: 7 })
})

test('a line that differs from those is read as JSON.parse reads it, or left to it', () => {
  const property = fc.property(fc.array(changed, { minLength: 10 }), (lines) => {
    for (const [at, read] of readAll(lines).entries()) if (read) expect(read).toEqual(parseJson(lines[at]))
  })
  fc.assert(property, { seed: 7, numRuns: 500 })
})
