import { describe, expect, test } from 'vitest'
import type { Tool } from '../../seams/tools.ts'
import { open } from '../support/harness.ts'
import { engines, place } from '../support/place.ts'

const illFormed = /\p{Surrogate}/u
const idIn = (report: string) => /read_output\(\{ id: "(\d+)/.exec(report)?.[1]

function configured(settings: object, tools: Tool[] = []) {
  const at = place()
  const patch = [at.write('../patch.yaml', JSON.stringify({ 'code-runtime': { config: settings } }))]
  return { at, opened: open(at, { patch, tools, ownRuntime: true, mode: 'full-access' }) }
}

describe('the failure report', () => {
  test.each(engines)('has the kind, the line, the output and the effects on %s', async (engine) => {
    const { report } = await open(place({ 'a.txt': 'a' }), { engine, mode: 'full-access' })
    const code = [
      '```ts',
      'const file_path: string = "b.txt"',
      'await tools.write({ file_path, content: (await tools.read({ file_path: "a.txt" })).content })',
      'await tools.edit({ file_path, old_string: "z", new_string: "y" }).catch(() => console.log("no z"))',
      'await tools.bash({ command: "true" })',
      'throw new RangeError("too far")',
      '```',
    ]
    const { outcome, report: text } = await report(code.join('\r\n'))
    expect(outcome).toMatchObject({ engine, logs: ['no z'], error: { kind: 'exception', line: 6 } })
    expect(text.split('\n\n')).toEqual([
      'The program failed (exception) at line 6: throw new RangeError("too far")\nRangeError: too far',
      'Output so far:\n```\nno z\n```',
      expect.stringMatching(/^Effects .* \(2\).*\n- line 3: write b.txt\n- line 5: bash.*true.*$/),
      'Variables to go on with: file_path',
    ])
  })

  test('of a refusal lists every mistake, and nothing has run', async () => {
    const at = place()
    const { report } = await open(at)
    const text = (await report('await tools.write({ file_path: "a", content: "" })\ntools.raed({})\nfetch("")')).report
    expect(text).toMatch(/refused \(type error\), and nothing ran.*Line 2.*read.*Line 3.*fetch/s)
    expect(at.tree()).toEqual({})
  })

  test('counts the effects that it does not list', async () => {
    const { report } = await open(place())
    const text = (
      await report('for (let i = 0; i < 45; i++) await tools.write({ file_path: "f" + i, content: "" })\nthrow 1')
    ).report
    expect(text).toMatch(/\(45\).*write f29\n- … 5 more calls of write …\n- line 1: write f35\n.*f44$/s)
  })
})

describe('output', () => {
  test.each(['', 'x'])('is bounded and well-formed, and read_output has all of it (prefix "%s")', async (prefix) => {
    const { report, run } = await open(place())
    const text = (await report(`console.log("${prefix}" + "😀".repeat(50_000)); return "end"`)).report
    expect(text.length).toBeLessThan(50_200)
    expect(text).not.toMatch(illFormed)
    const read = async (range: string) =>
      (await run(`return (await tools.read_output({ id: "${idIn(text)}", ${range} })).content`)).value
    expect(await read('')).toBe(`${prefix}${'😀'.repeat(50_000)}\nend`)
    const pages = [await read('limit: 3'), await read('offset: 3, limit: 3'), await read('offset: 6')]
    expect(pages.join('')).toBe(await read(''))
    for (const page of pages) expect(page).not.toMatch(illFormed)
  })

  test('with half a character is mended for the model', async () => {
    const { report } = await open(place())
    for (const code of ['return "a\\ud83d"', 'console.log("\\ud83d"); throw new Error("\\ude00")']) {
      expect((await report(code)).report).not.toMatch(illFormed)
    }
  })

  test('of a failed program is saved with its whole error', async () => {
    const { report, run } = await open(place())
    const text = (await report('console.log("before"); throw new Error("e".repeat(90_000) + "!")')).report
    expect(text.length).toBeLessThan(50_200)
    expect((await run(`return tools.read_output({ id: "${idIn(text)}" })`)).value).toEqual({
      content: `before\n${'e'.repeat(90_000)}!`,
    })
  })

  test('that does not exist is an error', async () => {
    const { run } = await open(place())
    expect((await run('return tools.read_output({ id: "999" }).catch((e) => e.code)')).value).toBe('output-unknown')
  })
})

test('the store outlasts a failed program and a reopened session, and belongs to one session', async () => {
  const at = place()
  const first = await open(at)
  await first.run('store.set("a", { n: [1] }); store.get("a").n.push(2); throw 1')
  expect((await first.run('return store.get("a")')).value).toEqual({ n: [1] })
  await first.close()
  expect((await (await open(at, { session: first.id })).run('return store.get("a")')).value).toEqual({ n: [1] })
  expect((await (await open(at)).run('return typeof store.get("a")')).value).toBe('undefined')
})

test('with check: false, a mistake fails only when it is reached', async () => {
  const { at, opened } = configured({ check: false })
  const outcome = await (await opened).run('await tools.write({ file_path: "a", content: "x" })\nawait tools.read({})')
  expect(outcome.error).toMatchObject({ kind: 'exception', line: 2, message: expect.stringContaining('file_path') })
  expect(at.read('a')).toBe('x')
})

test('at a limit, calls in flight are aborted and logged, and the next program runs', async () => {
  const signals: AbortSignal[] = []
  const tool = (name: string, run: Tool['run']) => ({ name, description: name, input: {}, readOnly: true, run }) as Tool
  const hang = tool('hang', (_, { signal }) => {
    signals.push(signal)
    return new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)))
  })
  const tools = [hang, tool('started', () => signals.length)]
  const { run, logged } = await configured({ check: false, maxOutputMb: 0.01 }, tools).opened
  const { error } = await run(`tools.hang({}); tools.hang({})
    while ((await tools.started({})) < 2) {}
    console.log('x'.repeat(20_000))`)
  expect(error).toMatchObject({ kind: 'limit', message: expect.stringContaining('code-runtime.maxOutputMb') })
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, true])
  expect(logged('tool/result')).toHaveLength(logged('tool/call').length)
  expect(logged('tool/result').filter((result) => result.error?.code === 'aborted')).toHaveLength(2)
  expect((await run('return 1')).value).toBe(1)
})
