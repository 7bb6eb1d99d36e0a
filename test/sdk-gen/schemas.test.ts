import { expect, test } from 'vitest'
import { generateSdk } from '../../sdk-gen/index.ts'
import { closed, rejected } from './compile.ts'

const string = { type: 'string' }
const number = { type: 'number' }
const $schema = 'https://json-schema.org/draft/2020-12/schema'
const node = closed({ next: { $ref: '#/$defs/N' } })

type Case = [title: string, schema: unknown, fits: unknown[], misfits: unknown[]]

const cases: Case[] = [
  [
    'a closed object',
    closed({ a: string, b: number }, ['a']),
    [{ a: '' }, { a: '', b: 1 }],
    [{}, { a: 1 }, { a: '', c: 1 }],
  ],
  ['an open object', { type: 'object', properties: { a: string } }, [{}, { c: 1 }], [{ a: 1 }, 'text']],
  ['a closed empty object', closed({}), [{}], [{ a: 1 }, 'text']],
  ['typed other keys', { ...closed({ a: string }), additionalProperties: number }, [{ a: '', b: 1 }], [{ b: true }]],
  ['pattern properties', { ...closed({}), patternProperties: { '^x': number } }, [{ x1: 1 }], [{ x1: '' }]],
  ['a required key that is not described', { type: 'object', required: ['a'] }, [{ a: 1 }], [{}]],
  ['properties without a type', { properties: { a: string } }, ['text', 1, null, [1], { a: '' }], [{ a: 1 }]],
  ['names that every object inherits', closed({ constructor: number, toString: string }), [{}], [{ constructor: '' }]],
  ['an enum with escapes', { enum: ['a"b', 'c\nd', '\u2028', -1, null] }, ['a"b', 'c\nd', -1, null], ['a', 1]],
  ['an enum narrowed by a type', { type: 'string', enum: ['a', 1] }, ['a'], [1]],
  ['a structured const', { const: { a: [1] } }, [{ a: [1] }], [{ a: [2] }, { a: [] }]],
  ['nullable', { type: 'string', nullable: true }, ['', null], [1]],
  ['a list of types', { type: ['integer', 'null'] }, [1, null], ['']],
  ['an array of a union', { type: 'array', items: { anyOf: [string, number] } }, [['', 1]], ['', [null]]],
  [
    'an array of open objects',
    { type: 'array', items: { type: 'object', required: ['a'] } },
    [[{ a: 1, b: 1 }]],
    [[{}]],
  ],
  ['prefixItems', { type: 'array', prefixItems: [string, number], minItems: 1 }, [[''], ['', 1, null]], [[], ['', '']]],
  ['a draft 7 tuple', { type: 'array', items: [string], additionalItems: false }, [[], ['']], [[1], ['', '']]],
  ['a branch that admits nothing', { anyOf: [{ not: {} }, string] }, [''], [1]],
  [
    'allOf',
    { type: 'object', allOf: [{ required: ['a'] }, { properties: { a: string } }] },
    [{ a: '' }],
    [{}, { a: 1 }],
  ],
  [
    'allOf of a closed and an open object',
    { allOf: [closed({ a: string }), { required: ['a'] }] },
    [{ a: '' }],
    [{ a: '', b: 1 }],
  ],
  [
    'oneOf',
    { oneOf: [closed({ k: { const: 1 }, a: string }), closed({ k: { const: 2 } })] },
    [{ k: 1, a: '' }],
    [{ k: 3 }],
  ],
  [
    'unevaluatedProperties',
    { type: 'object', properties: { a: string }, unevaluatedProperties: false },
    [{ a: '' }],
    [{ b: 1 }],
  ],
  ['a $ref into properties', closed({ 'a/b': string, c: { $ref: '#/properties/a~1b' } }), [{ c: '' }], [{ c: 1 }]],
  ['a $ref to an anchor', { $ref: '#x', definitions: { a: { $anchor: 'x', ...string } } }, [''], [1]],
  ['siblings of a $ref since 2019', { $schema, $ref: '#/$defs/a', enum: ['a'], $defs: { a: string } }, ['a'], ['b']],
  ['siblings of a $ref in an unstated draft', { $ref: '#/$defs/a', enum: ['a'], $defs: { a: string } }, ['a'], ['b']],
  ...[undefined, 'http://json-schema.org/draft-07/schema#', $schema].map(
    (draft): Case => [
      `properties beside a top-level $ref in draft ${draft}`,
      {
        $schema: draft,
        $ref: '#/definitions/base',
        properties: { b: number },
        required: ['b'],
        definitions: { base: { type: 'object', properties: { a: string }, required: ['a'] } },
      },
      [{ a: '', b: 1 }],
      [{ a: '' }, { b: 1 }, { a: '', b: '' }],
    ],
  ),
  ['recursion', { $ref: '#/$defs/N', $defs: { N: node } }, [{ next: { next: {} } }], [{ next: { next: 1 } }]],
  ['recursion through the root', closed({ self: { $ref: '#' } }), [{ self: { self: {} } }], [{ self: { a: 1 } }]],
  [
    'a $ref that leads nowhere',
    closed({ a: { $ref: '#/$defs/N' }, b: { $ref: 'other.json' } }),
    [{ a: 1, b: 1 }],
    [{ c: 1 }],
  ],
  ['a $ref to itself', { anyOf: [{ $ref: '#' }, string] }, [''], []],
  ['malformed keywords', { type: 'thing', properties: 1, required: true, enum: 'a', anyOf: {}, $id: 1 }, [1, {}], []],
]

test.each(cases)('the type of %s admits what is valid and little else', async (_, input, fits, misfits) => {
  const call = (value: unknown): string => `tools.t(${JSON.stringify(value)})`
  const sdk = await generateSdk([{ name: 't', input }])
  expect(rejected(sdk, [...fits, ...misfits].map(call))).toEqual(misfits.map(call))
})

test('a schema that is not JSON loosens only its own tool', async () => {
  const cyclic: Record<string, unknown> = { type: 'array' }
  cyclic.items = cyclic
  const sdk = await generateSdk([
    { name: 'bad', input: cyclic },
    { name: 'good', input: string },
  ])
  expect(rejected(sdk, ['tools.bad(1)', 'tools.good("")', 'tools.good(1)'])).toEqual(['tools.good(1)'])
})

test('references that double at each level stay small', async () => {
  const level = (index: number): object => ({ $ref: `#/$defs/${index}` })
  const levels = Array.from({ length: 40 }, (_, index) => closed({ a: level(index + 1), b: level(index + 1) }))
  const sdk = await generateSdk([{ name: 't', input: { ...level(0), $defs: { ...levels } } }])
  expect(sdk.length).toBeLessThan(10_000)
  expect(rejected(sdk, ['tools.t({ a: { b: {} } })', 'tools.t({ a: 1 })'])).toEqual(['tools.t({ a: 1 })'])
})

test('the intersection of two recursive unions is finite', async () => {
  const tree = (name: string): object => {
    const $ref = `#/$defs/${name}`
    return { anyOf: [1, 2, 3, 4, 5].map((key) => closed({ [key]: string, a: { $ref }, b: { $ref }, c: { $ref } })) }
  }
  const input = { allOf: [{ $ref: '#/$defs/A' }, { $ref: '#/$defs/B' }], $defs: { A: tree('A'), B: tree('B') } }
  const sdk = await generateSdk([{ name: 't', input }])
  expect(rejected(sdk, ['tools.t({ a: { b: {} } })', 'tools.t({ a: 1 })'])).toEqual(['tools.t({ a: 1 })'])
})
