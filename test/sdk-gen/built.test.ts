import fc from 'fast-check'
import { expect, test } from 'vitest'
import { bundleGenerator } from '../../scripts/bundling.mjs'
import { generateSdk } from '../../sdk-gen/index.ts'

const text = fc.string({ unit: fc.constantFrom(...'ab_-.,$`{}"\'\\/*@ \n\ré'), minLength: 1 })
const { schema } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 3 },
    fc.record({ type: fc.constantFrom('string', 'number'), description: text }),
    fc.record({ enum: fc.array(text, { minLength: 1 }) }),
    fc.record({ anyOf: fc.array(tie('schema'), { maxLength: 3 }) }),
    fc.record({ type: fc.constant('array'), items: tie('schema') }),
    fc.record({ type: fc.constant('object'), properties: fc.dictionary(text, tie('schema'), { maxKeys: 3 }) }),
    fc.constant({ type: 'object', properties: { next: { $ref: '#' } } }),
  ),
}))
const tool = fc.record(
  { name: text, namespace: text, description: text, input: schema, output: schema },
  { requiredKeys: ['name'] },
)

test('the part of ts-morph that is built in prints what the whole library prints', async () => {
  const built = await bundleGenerator()
  await fc.assert(
    fc.asyncProperty(fc.uniqueArray(tool, { selector: ({ name }) => name }), schema, async (tools, args) => {
      expect(await built(tools, { args })).toBe(await generateSdk(tools, { args }))
    }),
    { seed: 7, numRuns: 150 },
  )
})
