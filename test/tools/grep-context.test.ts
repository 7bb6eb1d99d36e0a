import { expect, test } from 'vitest'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

test.each([false, true])('grep gives each match its own context (dry run: %s)', async (dryRun) => {
  const { run } = await open(place({ 'b.txt': 'x\n' }), { dryRun })
  const { value } =
    await run(`await tools.write({ file_path: 'a.txt', content: 'x1\\r\\nx2\\r\\n\\r\\nb\\r\\nc\\r\\n' })
    return [await tools.grep({ pattern: 'x', context: 2 }), await tools.grep({ pattern: 'c' })]`)
  expect(value).toEqual([
    {
      matches: [
        { path: 'a.txt', line: 1, text: 'x1', before: [], after: ['x2', ''] },
        { path: 'a.txt', line: 2, text: 'x2', before: ['x1'], after: ['', 'b'] },
        { path: 'b.txt', line: 1, text: 'x', before: [], after: [] },
      ],
    },
    { matches: [{ path: 'a.txt', line: 5, text: 'c' }] },
  ])
})
