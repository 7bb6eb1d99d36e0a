import { applyPatch } from 'diff'
import { expect, test } from 'vitest'
import { diffOf } from '../../base/diff.ts'

test('a diff has the right lines and numbers, wherever in the file the edit is', () => {
  for (const line of [(index) => `line ${index}\n`, () => 'same\n', (index) => (index % 3 ? '\n' : 'x\r\n')]) {
    const before = Array.from({ length: 16 }, (_, index) => line(index)).join('')
    for (let start = 0; start <= before.length; start++) {
      for (const [removed, added] of [
        [0, 'new\n'],
        [7, ''],
        [1, '!'],
      ] as const) {
        const after = before.slice(0, start) + added + before.slice(start + removed)
        const diff = diffOf({ path: 'a', before: { text: before }, after: { text: after } })
        expect(applyPatch(before, `${diff}\n`, { autoConvertLineEndings: false })).toBe(after)
      }
    }
  }
})
