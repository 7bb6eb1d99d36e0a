import fc from 'fast-check'
import { expect, test } from 'vitest'
import { partNamed } from '../../base/report/cut-notes.ts'
import { fitSections } from '../../base/report/fit.ts'
import { joinSections, valueSections } from '../../base/report/sections.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const bash = (command: string) => `await tools.bash(${JSON.stringify({ command })})`
const source = 'const quoted = "a \\"b\\""\r\n\tconst digits = /\\d+/\n```\nEffects that have already happened\n'

test('source is shown as it is, under its path, inside a fence that it does not contain', async () => {
  const { report } = await open(place({ 'a.js': source }))
  const read = "await tools.read({ file_path: 'a.js' })"
  expect((await report(`return { files: [${read}] }`)).report).toBe(
    `{"files":[{"path":"a.js","content":<below>,"totalLines":4}]}\nfiles[0].content:\n\`\`\`\`\n${source}\`\`\`\``,
  )
  expect((await report(`console.log('found', ${read})`)).report).toContain(source)
  const { report: matches } = await report("return (await tools.grep({ pattern: 'digits' })).matches")
  expect(matches).toContain('«\tconst digits = /\\d+/»')
})

test('command output loses its colours and redrawn frames, and what a file holds does not', async () => {
  const coloured = 'a \x1b[32mgreen\x1b[0m\rb\r\n'
  const { report } = await open(place({ 'a.txt': coloured }))
  const command = String.raw`printf '\033[31mFAIL\033[0m %s\r\n1%%\r50%%\r100%%\n' "$NO_COLOR"`
  const { report: text } = await report(
    `const { stdout } = ${bash(command)}\nreturn ['got ' + stdout, (await tools.read({ file_path: 'a.txt' })).content]`,
  )
  expect(text).toContain('got FAIL 1\r\n100%\n')
  expect(text).toContain(coloured)
})

test('base64 is cut before source, and each cut names the call that gives what is missing', async () => {
  const { report, run } = await open(place())
  const parts = `const lines = (n) => Array.from({ length: n }, (_, i) => 'line ' + i).join('\\n')`
  const mixed = await report(`${parts}\nreturn { image: 'QUJD'.repeat(20000), code: lines(4000) }`)
  expect(mixed.report).toContain(mixed.outcome.value.code)
  expect(mixed.report.length).toBeLessThan(50_500)

  const long = await report(`${parts}\nconsole.log('first')\nreturn { code: lines(9000), total: 9000 }`)
  const [note, call] = /\[\d+ characters cut: (tools\.read_output\(.*\))\]\n/.exec(long.report)
  const missing = (await run(`return (await ${call}).content`)).value
  expect(long.report.replace(note, missing)).toContain(long.outcome.value.code)
  expect((await report(`return await ${call}`)).report).toContain(missing)
})

test('any value fits its budget, and the gaps hold all that is missing', () => {
  const unit = fc.constantFrom('a line\n', 'QUJD', `${'QUJD'.repeat(19)}\n`, '😀', '"\\', '```\n')
  const text = fc.tuple(unit, fc.constantFrom(1, 30, 3000)).map(([piece, count]) => piece.repeat(count))
  const list = fc.tuple(fc.array(text, { maxLength: 3 }), fc.constantFrom(1, 40))
  const value = fc.array(
    list.map(([texts, count]) => Array(count).fill(texts).flat()),
    { maxLength: 3 },
  )
  const bare = (shown: string) => shown.replaceAll('\n', '')
  const holds = (given, budget: number) => {
    const sections = valueSections(given)
    const gaps = []
    const shown = fitSections(sections, budget, (gap) => `<${gaps.push(gap) - 1}>`.padEnd(120, '_'))
    expect(shown.length).toBeLessThan(budget * 1.1 + 500)
    expect(shown.isWellFormed()).toBe(true)
    const filled = shown.replace(/<(\d+)>_+/g, (_, index) => {
      const { section, offset, length } = gaps[index]
      return partNamed(sections, String(section ?? 'all')).slice(offset, offset + length)
    })
    expect(bare(filled) === bare(joinSections(sections))).toBe(true)
  }
  fc.assert(fc.property(value, fc.constantFrom(2000, 50_000), holds), { seed: 16, numRuns: 40 })
})

test('a short part is whole among long ones', () => {
  const rows = Array.from({ length: 20_000 }, (_, id) => ({ id }))
  const shown = fitSections(valueSections({ a: rows, total: 'marmot', b: rows }), 5000, () => '[cut]')
  expect(shown).toContain('],"total":"marmot","b":[')
})

test('a command that failed is listed whether the program returned, threw or never looked', async () => {
  const { report } = await open(place())
  const failing = bash("echo mar''mot >&2; exit 3")
  for (const ending of ['', 'throw new Error("later")']) {
    const { report: text } = await report(`const unused = 1\n${failing}\n${ending};1`)
    expect(text).toMatch(/- line 2: echo mar''mot.*\(exit 3\)\nstderr:\n```\nmarmot\n```/)
  }
  const job = `await tools.job_start({ command: 'echo wom""bat; exit 4' })\n${bash('sleep 0.5')}`
  expect((await report(job)).report).toMatch(/line 1, job-\d+: .*\(exit 4\)\nstdout:\n```\nwombat/)
})

test('a direct call runs as a program in code mode, and is shown unescaped in the standard preset', async () => {
  const here = place({ 'a.js': source })
  const direct = await open(here, { script: [{ tool: 'tools.read', args: { file_path: 'a.js' } }, 'Done.'] })
  await direct.agent.followup('Read it.')
  expect(direct.logged('tool/call').map(({ tool }) => tool)).toEqual(['run_code', 'read'])
  expect(direct.requests[1].messages.at(-1).text).toContain(source)

  const tools = [{ name: 'own', description: '', input: {}, readOnly: true, run: () => ({ source }) }]
  const standard = await open(here, { preset: 'standard', tools, script: [{ tool: 'own', args: {} }, 'Done.'] })
  await standard.agent.followup('Call it.')
  expect(standard.requests[1].messages.at(-1).text).toContain(source)
})

test('a single line that reads like a part of the report is fenced', async () => {
  const { report } = await open(place())
  const line = 'The program failed (exception) at line 1: x'
  expect((await report(`return '${line}'`)).report).toBe(`\`\`\`\n${line}\n\`\`\``)
})

test('a line of a CRLF file is shown without escapes', async () => {
  const { report } = await open(place({ 'a.txt': '\tsay("\\d")\r\n' }))
  const { report: text } = await report("return (await tools.read({ file_path: 'a.txt' })).content.split('\\n')")
  expect(text).toContain('«\tsay("\\d")\r»')
})

test('each of many failed commands has its last lines', async () => {
  const { report } = await open(place())
  const { report: text } = await report(
    'for (let n = 0; n < 12; n++) await tools.bash({ command: `echo $((n = ${n}))x; false` })',
  )
  for (let n = 0; n < 12; n++) expect(text).toContain(`\n${n}x\n`)
})

test('what is printed after a fenced text begins on a new line', async () => {
  const { report } = await open(place())
  expect((await report("console.log({ text: 'a\\nb' }, 'next')")).report).toContain('a\nb\n```\nnext')
})
