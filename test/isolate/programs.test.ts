import { expect, test } from 'vitest'
import { onEachEngine } from './harness.ts'

const values: [name: string, code: string, value: unknown][] = [
  ['a fenced program', '```ts\nreturn 7\n```', 7],
  ['a lone arrow', 'async () => 7;', 7],
  ['a declared main', 'async function main() { return (await tools.echo({ a: 7 })).a }\nmain()', 7],
  ['a last expression', 'const n = 3; n + 4', 7],
  ['types', 'enum E { A = 2 }\nconst f = (a: number): string => (a > 1 ? "x" : "y"); return f(E.A) as string', 'x'],
  ['no value', 'const a = 1', undefined],
  ['null', 'return null', null],
  ['no argument', 'return tools.echo()', {}],
  ['an undefined argument', 'return Object.keys(await tools.echo({ a: undefined, b: 1 }))', ['b']],
  ['a namespace', 'return tools["my web"]["get-page"]({ a: 1 })', { a: 1 }],
  ['unknown tools', 'return [typeof tools.nope, typeof tools["my web"].toString]', ['undefined', 'undefined']],
  ['nested promises', 'return { a: [tools.echo({}).then(() => ({ b: Promise.resolve(1) }))] }', { a: [{ b: 1 }] }],
  ['a nested promise on a timer', 'return [new Promise((go) => setTimeout(go, 5, "x"))]', ['x']],
  [
    'rich values',
    'return [new Map([["a", new Set([2])]]), new Date(0), 10n, new RangeError("x"), NaN, undefined, new Uint8Array(1)]',
    [{ a: [2] }, '1970-01-01T00:00:00.000Z', '10', { name: 'RangeError', message: 'x' }, null, null, [0]],
  ],
  ['an object used twice', 'const a = {}; return [a, a]', [{}, {}]],
  [
    'a rejection awaited later',
    `const p = tools.fail(), q = (async () => { throw 1 })(); await tools.sleep({ ms: 5 }); await q.catch(() => {})
     try { await p } catch (e) { return [e instanceof ToolCallError, e.name, e.toolName, e.code, e.message] }`,
    [true, 'ToolCallError', 'fail', 'broken', 'it broke'],
  ],
  ['failures under Promise.all', 'try { await Promise.all([tools.fail(), tools.fail()]) } catch { return 1 }', 1],
  [
    'allSettled',
    'return (await Promise.allSettled([tools.fail(), 1])).map((r) => r.status)',
    ['rejected', 'fulfilled'],
  ],
  [
    'async generators',
    'async function* g() { yield (await tools.echo({ a: 1 })).a; yield 2 }\nlet s = 0; for await (const x of g()) s += x; return s',
    3,
  ],
  [
    'async methods',
    'class A { n = 1; async f(x) { return this.n + x } }\nclass B extends A { async f() { return super.f(arguments[0]) } }\nreturn new B().f(2)',
    3,
  ],
  [
    'the order of timers',
    `const seen = []
     for (const [name, ms] of [['d', 9], ['a', 0], ['c', 3], ['b', 0]]) setTimeout(() => { seen.push(name); queueMicrotask(() => seen.push('.')) }, ms)
     clearTimeout(setTimeout(() => seen.push('x'), 1))
     await new Promise((go) => setTimeout(go, 9)); return seen.join('')`,
    'a.b.c.d.',
  ],
  ['a pending timer', 'setTimeout(() => {}, 1e9); return 1', 1],
  [
    'the store',
    'store.set("k", { a: null }); return [store.get("k"), typeof store.get("x")]',
    [{ a: null }, 'undefined'],
  ],
  [
    'web globals',
    `return [new URL('https://example.com/a?b=1').searchParams.get('b'), String(new URLSearchParams({ a: 'é' })), atob(btoa('hi')),
      new TextDecoder().decode(new TextEncoder().encode('é😀')), structuredClone(new Map([[1, new Date(0)]])).get(1).getTime()]`,
    ['1', 'a=%C3%A9', 'hi', 'é😀', 0],
  ],
  [
    'recent built-ins',
    'return [Object.groupBy([1, 2], (n) => n % 2), [2, 1].toSorted(), [1, 2].findLast(Boolean), [1].with(0, 3)]',
    [{ 0: [2], 1: [1] }, [1, 2], 2, [3]],
  ],
  [
    'nothing of the host',
    'return ["process", "require", "fetch", "WebAssembly", "SharedArrayBuffer", "Atomics"].filter((n) => n in globalThis)',
    [],
  ],
  ['honest recursion', 'const f = (n) => (n ? f(n - 1) + 1 : 0); return f(2000)', 2000],
]

const failures: [name: string, code: string, message: string, line?: number][] = [
  [
    'an error after types',
    '```ts\r\ninterface R {\r\n id: 1\r\n}\r\nconst r: R[] = []\r\nreturn r[0].id\r\n```',
    'id',
    6,
  ],
  ['an error in plain code', '```js\r\nconst r = []\r\n\r\nreturn r[0].id\r\n```', 'id', 4],
  ['an error in a built-in', 'const a = 1\nJSON.parse("{")', 'SyntaxError', 2],
  ['an error in an inner function', 'const f = async () => {\n await 0\n nope()\n}\nawait f()\nreturn 1', 'nope', 3],
  ['a parsed result', '\nJSON.parse(await tools.echo())', 'already an object', 2],
  ['a pattern', 'const r = await tools.echo()\n\nconst { a: { b } } = r\nreturn b', 'TypeError', 3],
  ['a pattern after types', 'const r: any = await tools.echo()\n\nconst [a] = r.x\nreturn a', 'TypeError', 3],
  [
    'an error of its own class',
    'class E extends Error {\n constructor() { super("mine") }\n}\nthrow new E()',
    'mine',
    4,
  ],
  ['a thrown string', 'const a = 1\nif (a) throw"boom"\nreturn 1', 'boom', 2],
  ['a thrown object', 'async function f() {\n throw { code: 7 }\n}\nawait f()\nreturn 1', '{ code: 7 }', 2],
  ['a rejection with a string', '\nawait new Promise((_, no) =>\n no("boom"))', 'boom', 3],
  ['a failed call', 'const p = tools.fail({\n a: 1,\n})\nawait p', 'it broke', 1],
  ['a floating call', '\ntools.fail()\nreturn 1', 'it broke', 2],
  ['a floating chain', '\ntools.fail().then(() => 1)\nreturn 1', 'it broke', 2],
  ['a floating async function', '[1].forEach(async () => {\n throw new Error("late")\n})\nreturn 1', 'late', 2],
  ['a floating rejection', '\nPromise.reject("boom")\nreturn 1', 'boom', 2],
  ['a floating executor that throws', 'new Promise(() => {\n throw new Error("early")\n})\nreturn 1', 'early', 2],
  ['a floating promise of a failed call', 'new Promise((go) =>\n go(tools.fail()))\nreturn 1', 'it broke', 2],
  ['a floating thenable', 'Promise.resolve({ then: (_, no) =>\n no(new Error("own")) })\nreturn 1', 'own', 2],
  ['a rejection behind a hang', 'await new Promise(async (go) => {\n go(await tools.fail())\n})', 'it broke', 2],
  ['a rejection in the value', '\nreturn [tools.fail()]', 'it broke', 2],
  ['a throwing timer', 'setTimeout(() => {\n throw new Error("tick")\n})\nawait tools.sleep({ ms: 200 })', 'tick', 2],
  ['a throwing microtask', 'queueMicrotask(() => {\n throw new Error("tick")\n})\nreturn 1', 'tick', 2],
  ['a cycle', 'const a = { b: [] }; a.b.push(a); return a', '.b[0] is a cycle'],
  ['bytes as an argument', '\nawait tools.echo({ v: [new Uint8Array(1)] })', 'args.v[0] is of type Uint8Array', 2],
  ['NaN as an argument', 'await tools.echo({ "a b": NaN })', 'args["a b"] is NaN', 1],
  ['a promise as an argument', 'await tools.echo({ v: tools.echo() })', 'Add await', 1],
  ['a Map in the store', '\nstore.set("k", { m: new Map() })', 'value.m is of type Map', 2],
]

const vandalism = [
  'JSON.stringify = JSON.parse = () => { throw 1 }',
  'for (const k of ["push", "map", "join", "slice", "concat", Symbol.iterator]) Array.prototype[k] = null',
  'Object.prototype.toJSON = Array.prototype.toJSON = () => "planted"',
  'Object.prototype.then = (go) => go("planted")',
  'Object.prototype.get = Object.prototype.value = Object.prototype.result = 1',
  'Promise.prototype.then = Promise.resolve = null; globalThis.Promise = null',
  'Error.prepareStackTrace = () => 1; Error.stackTraceLimit = 0; globalThis.Error = null',
  'Map.prototype.get = Map.prototype.set = Object.keys = Function.prototype.call = RegExp.prototype.exec = null',
  'const Promise = 1, JSON = 2, Object = 3, globalThis = 4',
]

onEachEngine('programs', {}, (run) => {
  test.each(values)('gives the value for %s', async (_, code, value) => {
    const end = await run(code)
    expect(end.error).toBeUndefined()
    expect(end.value).toEqual(value)
  })

  test.each(failures)('fails on %s', async (_, code, message, line) => {
    const { error } = await run(code)
    expect(error).toEqual({ kind: 'exception', message: expect.stringContaining(message), line })
  })

  test.each(vandalism)('the bridge survives %s', async (code) => {
    for (const inner of ['', '; await (async () => {})()']) {
      const end = await run(`${code}${inner}
        const result = await tools['my web']['get-page']({ a: [1] })
        console.log('got', result.a)
        return result`)
      expect(end).toMatchObject({ value: { a: [1] }, calls: [{ line: 2 }], logs: [expect.stringMatching(/got \[ ?1/)] })
    }
  })

  test.each(['', ': any'])('an error in a chain has the line of its link, with types "%s"', async (type) => {
    const code = `const rows${type} = [1]\nreturn rows\n  .map((n) => n)\n  .find((n) => n > 1)\n  .toFixed(2)`
    expect((await run(code)).error?.line).toBe(5)
  })

  test.each(['', ': any'])('a call has the line where its tool is named, with types "%s"', async (type) => {
    const code = `const { echo }${type} = tools
      await tools.echo({
        a: String(1),
        b: await tools.echo(),
      })
      await Promise.all([
        echo(), echo(\`😀
        \`),
        ...[{}].map(echo)])`
    expect((await run(code)).calls.map(({ line }) => line)).toEqual([4, 2, 7, 7, 9])
  })

  test.each(['', ': any'])('a call has the same line by its name as by the stack, with types "%s"', async (type) => {
    const code = `const [args, name]${type} = [{}, 'echo'], other = tools
      await tools
        .echo((0, args))
      await other
        .echo((0, args))
      await tools[name](args, 1)
      await tools.echo({ get inner() { void tools.echo(args)
        return void other.echo(args) } })
      await tools.echo(...[args])
      { const tools = []
        tools.push(args)
        await other.echo({ length: tools.length }) }
      await other.echo(args)`
    const { calls, error } = await run(code)
    expect(error).toBeUndefined()
    expect(calls.map(({ line }) => line)).toEqual([3, 5, 6, 7, 8, 7, 9, 12, 13])
  })

  test('prints values readably and whole', async () => {
    const { logs } = await run(`console.log('a', 1, { b: 'c', m: new Map([[1, 2]]) }, undefined, new TypeError('x'))
      console.warn('%s is %d%%', 'it', 5, '!')
      console.table([{ a: 1 }, { b: 'x' }])
      console.log('😀'.slice(0, 1) + '\\0')
      console.log([[[[[[[['deep']]]]]]]], Array.from({ length: 500 }, (_, i) => i))`)
    expect(logs).toEqual([
      "a 1 { b: 'c', m: Map (1) {1 => 2} } undefined TypeError: x",
      'it is 5% !',
      '| (index) | a | b |\n| 0 | 1 |  |\n| 1 |  | x |',
      '\ufffd\0',
      expect.stringMatching(/deep.*499/s),
    ])
  })

  test('a program ends only when its floating calls have', async () => {
    const end = await run('tools.sleep({ ms: 20 }).then(() => console.log("late")); return 1')
    expect(end).toMatchObject({ value: 1, logs: ['late'] })
  })

  test('a failure lets the calls in flight finish', async () => {
    const end = await run('tools.sleep({ ms: 20 }); throw new Error("x")')
    expect(end).toMatchObject({ error: { message: 'x' }, events: ['failing'], results: [{ ok: true }] })
  })

  test('calls under Promise.all are in flight together', async () => {
    const waiting: (() => void)[] = []
    const call = async () => {
      await new Promise<void>((go) => waiting.push(go) === 3 && waiting.map((release) => release()))
      return { ok: true, json: '1' } as const
    }
    expect((await run('return Promise.all([1, 2, 3].map(() => tools.echo()))', { host: { call } })).value).toEqual([
      1, 1, 1,
    ])
  })

  test('a program can run inside a call of another', async () => {
    const call = async () =>
      ({ ok: true, json: String((await run('return args.n', { args: { n: 4 } })).value) }) as const
    expect((await run('return tools.echo()', { host: { call } })).value).toBe(4)
  })

  test('nothing is left over for the next program', async () => {
    await run('globalThis.left = Object.prototype.over = 1')
    expect((await run('return [typeof left, typeof {}.over]')).value).toEqual(['undefined', 'undefined'])
  })

  test.each([
    ['tools.echo()\nconst = 1', 2],
    ['tools.echo()\nconst r = /(/', 2],
  ])('nothing runs of %j', async (code, line) => {
    expect(await run(code)).toMatchObject({ error: { kind: 'syntax', line }, calls: [] })
  })

  test.each(['call', 'output', 'woke'])('a host whose %s throws aborts the program', async (method) => {
    const broken = () => {
      throw new Error('disk full')
    }
    const { error } = await run('console.log(1); await tools.echo()', { host: { [method]: broken } })
    expect(error).toEqual({ kind: 'aborted', message: 'disk full' })
  })
})
