import { readFileSync } from 'node:fs'
import { afterAll, expect, test } from 'vitest'
import { Checker } from '../../isolate/check/index.ts'
import type { Tool } from '../../seams/tools.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const checker = new Checker({ limitMs: 50_000 })
afterAll(() => checker.dispose())

const [string, number] = [{ type: 'string' }, { type: 'integer' }]
const loose = (properties: object, ...required: string[]) => ({ type: 'object', properties, required })
const closed = (...parts: Parameters<typeof loose>) => ({ ...loose(...parts), additionalProperties: false })
const list = (items: object) => ({ type: 'array', items })
const tool = (namespace: string, name: string, input: object, output?: object) =>
  ({ namespace, name, description: name, input, output, run: () => null }) as Tool
const filter = { $ref: '#/$defs/Filter' }
const tools = [
  tool(
    'hub',
    'list-issues',
    closed({ state: { enum: ['open', 'closed'] }, page: { type: ['integer', 'null'] } }),
    list(closed({ title: string, user: { anyOf: [closed({ login: string }), { type: 'null' }] } }, 'title')),
  ),
  tool('hub', 'search', loose({ query: string }, 'query')),
  tool('hub', 'profile', loose({ id: number }, 'id'), { ...loose({ login: string }), additionalProperties: true }),
  tool('hub', 'select', {
    ...closed({ where: filter, range: { type: 'array', prefixItems: [number, string] } }, 'where'),
    $defs: { Filter: { anyOf: [closed({ field: string }, 'field'), closed({ all: list(filter) }, 'all')] } },
  }),
  tool('hub', 'merge', loose({}), {
    oneOf: [
      closed({ kind: { const: 'ok' }, sha: string }, 'kind', 'sha'),
      closed({ kind: { const: 'failed' }, reason: string }, 'kind', 'reason'),
    ],
  }),
  tool(
    'my-server',
    'delete',
    closed({ 'dry-run': { type: 'boolean' }, env: { type: 'object', additionalProperties: string } }),
  ),
]

let sdk: Promise<string> | undefined
async function refusalOf(code: string) {
  sdk ??= open(place(), { tools }).then(({ harness, agent }) => {
    const registry = harness.service('tools')
    return registry.declare(registry.list(agent))
  })
  return (await checker.check(code, await sdk, new AbortController().signal))?.message
}

/** A checker that gives up also refuses nothing, so a known mistake is added, and must be the only one found. */
async function expectAccepted(code: string) {
  const message = await refusalOf(code.replace(/^(```ts\n)?/, '$1tools.canary();'))
  expect(message?.match(/^Line.*/gm)).toEqual([expect.stringContaining('tools.canary')])
}

const fixture = (name: string) => readFileSync(new URL(`../fixtures/programs/${name}.txt`, import.meta.url), 'utf8')
const lines = (name: string) => fixture(name).trim().split('\n').slice(2)
const programs = fixture('model-written').split(/^=== /m).slice(1)

test.each(programs.map((text) => text.split(/\n(.*)/s)))('accepts the task: %s', (_, code) => expectAccepted(code))

test.each(lines('valid'))('accepts %s', expectAccepted)

test.each(lines('mistaken').map((line) => line.split(' // ')))('refuses %s', async (code, part) => {
  expect((await refusalOf(code))?.match(/^Line.*/gm)?.join('\n') ?? 'accepted').toContain(part)
})
