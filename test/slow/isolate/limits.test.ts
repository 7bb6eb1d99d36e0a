import { expect, test } from 'vitest'
import { onEachEngine } from '../../isolate/harness.ts'

type Row = [name: string, code: string, message: RegExp]

const hangs: Row[] = [
  ['a loop', 'for (;;) {}', /code-runtime\.computeSeconds/],
  ['a loop after an await', 'await tools.echo(); for (;;) {}', /computeSeconds/],
  ['a flood of microtasks', 'for (;;) await 0', /computeSeconds/],
  ['indexOf on a sparse array', 'for (;;) Array.prototype.indexOf.call({ length: 2 ** 53 - 1 }, 1)', /computeSeconds/],
  ['a huge BigInt to string', 'return (7n ** 100_000_000n).toString()', /computeSeconds|BigInt/],
  [
    'deep JSON',
    'let a = []; for (let i = 0; i < 1e5; i++) a = [a]; return JSON.stringify(a).length',
    /stack|computeSeconds/,
  ],
  ['a promise that never settles', 'await new Promise(() => {})', /nothing will settle/],
]

const memory = /code-runtime\.memoryMb/
const bombs: Row[] = [
  ['a huge array', 'return new Array(1e9).fill(0).length', memory],
  ['Map growth', 'const m = new Map(); for (let i = 0; ; i++) m.set(i, { i })', memory],
  ['object growth', 'const o = {}; for (let i = 0; ; i++) o["k" + i] = i', memory],
  ['a split string', 'return "x".repeat(2e7).split("").length', memory],
  ['many buffers', 'const a = []; for (;;) a.push(new Uint8Array(1e6).fill(1))', memory],
  ['doubled strings', 'const a = []; for (let s = "x"; ; s += s) a.push(s.toUpperCase())', memory],
  [
    'a resizable buffer',
    'const b = new ArrayBuffer(0, { maxByteLength: 2e8 }); b.resize(2e8); for (;;) new Uint8Array(b).fill(1)',
    memory,
  ],
  ['WebAssembly memory', 'new WebAssembly.Memory({ initial: 1 })', /WebAssembly.* not defined/],
  ['endless recursion', 'const f = (n) => f(n + 1) + 1; return f(0)', /stack/],
  ['a deep value', 'let a = []; for (let i = 0; i < 1e4; i++) a = [a]; return a', /levels deep/],
]

const floods: Row[] = [
  ['too much output', 'for (;;) console.log("x".repeat(1e5))', /code-runtime\.maxOutputMb/],
  ['endless empty output', 'for (;;) console.log()', /maxOutputMb/],
  ['too large a value', 'return "x".repeat(2e6)', /code-runtime\.maxValueMb/],
  ['a value that doubles', 'let a = ["x".repeat(99)]; for (let i = 0; i < 60; i++) a = [a, a]; return a', /maxValueMb/],
  ['too large an argument', 'try { await tools.echo({ a: "x".repeat(2e6) }) } catch {}', /maxValueMb/],
  ['too large a stored value', 'store.set("k", "x".repeat(2e6))', /maxValueMb/],
  ['too much stored', 'for (let i = 0; ; i++) store.set("k" + i, "x".repeat(1e5))', /code-runtime\.maxStoreMb/],
  ['too many calls', 'for (;;) try { tools.echo() } catch {}', /code-runtime\.maxCalls/],
  ['too long a source, unparsed', '('.repeat(2e6), /code-runtime\.maxSourceMb/],
]

const suites: [string, object, Row[]][] = [
  ['compute', { computeSeconds: 0.3 }, hangs],
  ['memory', { memoryMb: 32 }, bombs],
  ['size', { maxOutputMb: 0.5, maxValueMb: 1, maxStoreMb: 2, maxSourceMb: 1, maxCalls: 100 }, floods],
]

for (const [title, config, rows] of suites) {
  onEachEngine(`${title} limits`, config, (run) => {
    test.each(rows)('%s is contained, and the next program runs', async (_, code, message) => {
      expect((await run(code)).error?.message).toMatch(message)
      expect((await run('return 1')).value).toBe(1)
    })
  })
}

onEachEngine('time', { computeSeconds: 0.4, timeoutSeconds: 0.8 }, (run) => {
  test('output survives a kill, and a program running beside it is unharmed', async () => {
    const [killed, beside] = await Promise.all([
      run('console.log("before"); for (;;) {}'),
      run('return tools.sleep({ ms: 450 })'),
    ])
    expect(killed).toMatchObject({ error: { kind: 'timeout' }, logs: ['before'] })
    expect(beside.value).toEqual({ ms: 450 })
  })

  test('the wall limit aborts calls in flight and waits for them', async () => {
    const { error, results } = await run('await tools.sleep({ ms: 1e9 })')
    expect(error).toEqual({ kind: 'timeout', message: expect.stringContaining('timeoutSeconds (--timeout)') })
    expect(results).toMatchObject([{ ok: false }])
  })

  test('waiting for a person does not count', async () => {
    const end = await run('return tools.sleep({ ms: 900 })', { host: { waitedMs: () => 1e9 } })
    expect(end.value).toEqual({ ms: 900 })
  })

  test.each(['for (;;) {}', 'await tools.sleep({ ms: 1e9 })'])('a signal stops %s', async (code) => {
    const controller = new AbortController()
    const host = { output: () => void setTimeout(() => controller.abort(), 10) }
    expect((await run(`console.log(); ${code}`, { host, signal: controller.signal })).error?.kind).toBe('aborted')
  })
})

// Compute time depends on the machine's load, so it is not under test here.
onEachEngine('the default limits', { computeSeconds: 600 }, (run) => {
  const calls = 100_000

  test(`allow ${calls} calls`, async () => {
    const end = await run(
      `return (await Promise.all(Array.from({ length: ${calls} }, (_, i) => tools.echo({ i })))).at(-1)`,
    )
    expect(end.value).toEqual({ i: calls - 1 })
  })

  test('allow a result of 50 MB', async () => {
    const call = async () => ({ ok: true, json: JSON.stringify('x'.repeat(50e6)) }) as const
    expect((await run('return (await tools.echo()).length', { host: { call } })).value).toBe(50e6)
  })
})
