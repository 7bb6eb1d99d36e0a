import { expect, test } from 'vitest'
import { z } from 'zod'
import { generateSdk } from '../../sdk-gen/index.ts'
import { closed, rejected } from './compile.ts'

const string = { type: 'string' }

test('prints tools, then namespaces, with their descriptions', async () => {
  const input = z.strictObject({ file_path: z.string(), limit: z.int().max(500).default(20).describe('Lines.') })
  const sdk = await generateSdk([
    { namespace: 'hub', name: 'page-get', description: 'One.\n\n  Two.', input: { type: 'object', required: ['id'] } },
    { namespace: 'hub', name: 'ping', description: null },
    {
      name: 'read',
      description: 'Reads a file.',
      input: z.toJSONSchema(input, { io: 'input' }),
      output: z.toJSONSchema(z.object({ content: z.string().nullable() })),
    },
  ])
  expect(sdk).toMatchInlineSnapshot(`
    "declare const tools: {
      /** Reads a file. */
      read(args: { file_path: string; /** Lines. @max 500 @default 20 */ limit?: number }): Promise<{ content: string | null }>;
      hub: {
        /**
         * One.
         * Two.
         */
        "page-get"(args: { id: any } & Open): Promise<any>;
        ping(args?: any): Promise<any>;
      }
    }
    /** Allows other keys. */
    type Open = { [key: string]: any };
    "
  `)
})

test('every tool and property is reached under its own name', async () => {
  const names = ['delete', 'new', 'get', '2fa', 'then', 'constructor', '__proto__', 'x-y', 'x.y', 'x_y', '検索', 'a"b']
  const shapes = names.flatMap((name) => {
    const input = closed({ [name]: { const: name } }, [name])
    return [
      { name, input },
      { namespace: '!pg', name, input },
      { namespace: name, name, input },
    ]
  })
  const calls = names.flatMap((name) => {
    const key = JSON.stringify(name)
    return ['tools', 'tools["!pg"]', `tools[${key}]`].map((owner) => `${owner}[${key}]({ ${key}: ${key} })`)
  })
  const wrong = ['tools["x-y"]({ "x.y": "x.y" })', 'new tools({ new: "new" })']
  expect(rejected(await generateSdk(shapes), [...calls, ...wrong])).toEqual(wrong)
})

test('a description cannot end its comment', async () => {
  const description = 'matches **/*.ts\n*/ oops(): void\n/ and *'
  const sdk = await generateSdk([{ name: 't', description, input: closed({ a: { ...string, description } }) }])
  expect(sdk).toContain('matches **\\/*.ts')
  expect(rejected(sdk, ['tools.t({ a: "" })', 'tools.oops()'])).toEqual(['tools.oops()'])
})

test('the argument is optional exactly when an empty object is valid', async () => {
  const sdk = await generateSdk([
    { name: 'none' },
    { name: 'optional', input: closed({ a: string }) },
    { name: 'required', input: closed({ a: string }, ['a']) },
  ])
  expect(rejected(sdk, ['tools.none()', 'tools.optional()', 'tools.required()'])).toEqual(['tools.required()'])
})

test('only a closed result type lacks fields', async () => {
  const sdk = await generateSdk([
    { name: 'closed', output: closed({ a: string }) },
    { name: 'open', output: { type: 'object', properties: { a: string } } },
    { name: 'untyped' },
  ])
  const reads = ['closed', 'open', 'untyped'].map((name) => `(await tools.${name}()).b`)
  expect(rejected(sdk, reads)).toEqual(['(await tools.closed()).b'])
})

test('an observed result is shown but not enforced, and gives way to a declared one', async () => {
  const observed = { type: 'object', properties: { id: string }, required: ['id'] }
  const sdk = await generateSdk([{ name: 't', observed }])
  expect(sdk).toContain('/** Observed result: { id: string } */')
  expect(rejected(sdk, ['(await tools.t()).other'])).toEqual([])
  expect(await generateSdk([{ name: 't', observed, output: string }])).not.toContain('Observed')
})

test('named types collide neither with each other nor with globals, in any order of tools', async () => {
  const shapes = ['string', 'number'].map((type) => {
    const $ref = '#/$defs/Error'
    return { name: type, input: { $ref, $defs: { Error: closed({ value: { type }, cause: { $ref } }) } } }
  })
  const sdk = await generateSdk(shapes)
  const calls = shapes.map(({ name }) => `tools.${name}({ cause: { value: 1 } })`)
  expect(rejected(sdk, calls)).toEqual(['tools.string({ cause: { value: 1 } })'])
  expect(await generateSdk(shapes.toReversed())).toBe(sdk)
})

test('a long type that several tools share is printed once', async () => {
  const country = { enum: Array.from({ length: 100 }, (_, index) => `country-${index}`) }
  const sdk = await generateSdk(['a', 'b'].map((name) => ({ name, input: closed({ country, [name]: string }) })))
  expect(sdk.match(/country-99/g)).toHaveLength(1)
  expect(sdk.match(/country\?: \$Country/g)).toHaveLength(2)
})

test('declares the arguments of a saved program', async () => {
  const sdk = await generateSdk([], { args: closed({ a: string }, ['a']) })
  expect(rejected(sdk, ['args.a.length', 'args.b'])).toEqual(['args.b'])
})
