// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are programs
import { expect, test } from 'vitest'
import { findLostEscapes } from '../../isolate/check/escapes.ts'
import { type Shaped, shapeProgram } from '../../isolate/shape/index.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const linesOf = (code: string) => findLostEscapes(shapeProgram(code) as Shaped).map(({ line }) => line)

test.each([
  "f({ pattern: 'function\\s+x' })",
  "f('a\\.txt')",
  "f({ pattern: '\\$user' })",
  "f('find . -exec ls {} \\;')",
  "f('sed s/a/\\1/')",
  "f('\\\\\\d')",
  "f('C:\\files')",
  "f('\\bword\\b')",
  "new RegExp('\\b' + word)",
  'f({ pattern: `${word}\\b` })',
  'f(`cp "${1}" out`)',
  'String.raw`${"\\d"}`',
])('%s loses text', (code) => expect(linesOf(code)).toEqual([1]))

test.each([
  "f('\\/ \\' \\\" \\$ \\` \\n \\t \\r \\0 \\033[0m \\x1b \\u00e9 \\u{1F600} \\\\d \\\n')",
  'f(`\\${1} $\\{a\\} \\$\\{b\\} ${1 + 1} ${n}`)',
  'f({ pattern: `^${name}\\$`, command: `echo \\$HOME` })',
  "f('\\b \\b', '\\f\\v', 'A:\\nB:\\tC')",
  'String.raw`\\d\\b`; sh`grep "\\s" ${1}`; /\\d\\b/ // \\d',
])('%s is harmless', (code) => expect(linesOf(code)).toEqual([]))

test('the line is that of the escape', () => expect(linesOf('\nf(`a\r\n${b}\n\\d`)')).toEqual([4]))

test("a model's program is refused, and a user's own gets a warning", async () => {
  const where = place()
  const code = "await tools.write({ file_path: 'a', content: '\\d' })"
  const { agent, controller, logged, run, warnings } = await open(where, { script: [{ code }, 'Done.'] })
  await agent.followup('Go.')
  expect(logged('tool/message')[0]?.text).toMatch(/Line 1: .*\\d.*String\.raw.*texts/)
  expect((await controller.run({ code }, { byModel: true })).outcome.error?.kind).toBe('type')
  expect([where.read('a'), warnings]).toEqual([null, []])
  expect((await run(code)).ok).toBe(true)
  expect([where.read('a'), warnings]).toEqual(['d', [expect.stringMatching(/Line 1: .*\\d/)]])
})

test.each(['${HOME}', '${PORT-80}', '${1:-x}', '${#list[@]}', '${file%.txt}'])(
  '%s gets the escaping hint',
  async (variable) => {
    const { error } = await (await open(place())).run(`return \`set -e\necho ${variable}\``)
    expect(error?.message).toMatch(/escape .*\\\$\{.*texts/)
  },
)
