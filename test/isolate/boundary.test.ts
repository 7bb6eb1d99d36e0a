import fc from 'fast-check'
import { expect, test } from 'vitest'
import { encodeFrame, FrameReader } from '../../isolate/wire/frames.ts'
import { parseMessage } from '../../isolate/wire/messages.ts'
import type { Json } from '../../seams/json.ts'
import { onEachEngine } from './harness.ts'

const codeUnit = fc.oneof(fc.nat(0xffff), fc.constantFrom(0, 0x22, 0x5c, 0x2028, 0xd83d, 0xde00, 0xfeff))
const text = fc.string({ unit: codeUnit.map((code) => String.fromCharCode(code)) })
const key = fc.oneof(text, fc.constantFrom('__proto__', 'constructor', 'toJSON', 'then', 'length', '0'))
const { json } = fc.letrec<{ json: Json }>((tie) => ({
  json: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(text, fc.double({ noNaN: true, noDefaultInfinity: true }), fc.constantFrom(null, true, false)),
    fc.array(tie('json'), { maxLength: 4 }),
    fc.array(fc.tuple(key, tie('json')), { maxLength: 4 }).map(Object.fromEntries),
  ),
}))
const nest = (value: Json, depth: number): Json =>
  depth === 0 ? value : nest(depth % 2 ? [value] : { value }, depth - 1)

onEachEngine('the boundary', {}, (run) => {
  test('JSON values cross unchanged, both ways', async () => {
    const code = 'const { sent } = await tools.echo({ sent: args }); store.set("k", sent); return store.get("k")'
    const property = fc.asyncProperty(fc.array(json), fc.constantFrom(0, 1, 900), async (values, depth) => {
      const args = nest(values, depth)
      const { error, value, calls } = await run(code, { args })
      expect(error).toBeUndefined()
      expect(JSON.stringify([value, calls[0]?.args])).toBe(JSON.stringify([args, { sent: args }]))
    })
    await fc.assert(property, { seed: 7, numRuns: 60 })
  })
})

test('frames survive being split anywhere', () => {
  const property = fc.property(
    fc.array(fc.string({ unit: 'grapheme' })),
    fc.integer({ min: 1, max: 40 }),
    (texts, size) => {
      const bytes = Buffer.concat(texts.map(encodeFrame))
      const reader = new FrameReader(1000)
      const read: string[] = []
      for (let at = 0; at < bytes.length; at += size) read.push(...reader.push(bytes.subarray(at, at + size)))
      expect(read).toEqual(texts)
    },
  )
  fc.assert(property, { seed: 7 })
})

test('a frame that is too large is refused by its header', () => {
  expect(() => new FrameReader(10).push(encodeFrame('x'.repeat(20)).subarray(0, 4))).toThrow('24 bytes')
})

test.each(['null', '["constructor"]', '["output",1]', '["idle",[["call",-1,0,"",{}]]]', '["limit","memoryMb",""]'])(
  'the message %s is refused',
  (message) => expect(() => parseMessage(message)).toThrow('malformed'),
)
