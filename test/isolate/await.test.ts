// A program with an inner async function is compiled to generators, which each engine must take in every place.
import { expect, test } from 'vitest'
import { onEachEngine } from './harness.ts'

const AsyncFunction = (async () => {}).constructor as FunctionConstructor
const statements = [
  'for (const a of await f([1,2])) o.push(a)',
  'a: for (const a of (await f([1,2]))) { for (const [k,v] of Object.entries(await f({x:1,y:2}))) { o.push(k); continue a } }',
  'if (o) for (const a of await f([1])) o.push(a); else o.push(9)',
  'try { for (const a of await f([1])) throw a } catch (e) { o.push(e) } finally { o.push(await f(3)) }',
  'for (const a of await f([1])) for (const b of await f([2]))o.push(a+b);for(const c of(await f([7])))o.push(c)',
  'for (const a of await (async()=>{for(const b of await f([[4]]))return b})()) o.push(a)',
  'for (const k in await f({a:1})) o.push(k)',
  'for (const {a = await f(5)} of [{}]) o.push(a)',
  'for (const [a = await f(5)] of [[]]) o.push(a)',
  'const [a = await f(1), ...r] = await f([undefined,2]); o.push(a,r)',
  "const {[await f('k')]: v, ...r} = {k:1,z:2}; o.push(v,r)",
  "let x = {}; [x[await f('a')], x.b = await f(2)] = [1]; o.push(x)",
  "o.push([...await f([1]), await f(2)], {...await f({a:1}), [await f('b')]: await f(2)})",
  'for await (const a of await f([f(1), 2])) o.push(a)',
  'async function* g(){ for (const a of await f([1,2])) yield a; for (const a of yield 3) yield a }; const i=g(); for (let n=0;n<4;n++) o.push((await i.next([8])).value)',
  'function* g(){ for (const a of yield 1) yield a }; const i=g(); i.next(); o.push(i.next([6]).value)',
  "switch (await f(1)) { case await f(1): o.push('y') }",
  "class A extends (await f(Object)) { [await f('m')]() { return 1 } }; o.push(new A().m())",
  'let n = null; n ??= await f(2); n += await f(1); o.push(n, (await f(null))?.[await f(1)])',
  'for (let i = await f(0); i < await f(2); i += await f(1)) o.push(await f(() => i).then(g => g()))',
  'do { o.push(1) } while (await f(false)); while (await f(o.length < 2)) o.push(2)',
  'const g = async () => { for (const a of [1]) { try { return await f(a) } finally { o.push(await f(2)) } } }; o.push(await g())',
  'try { throw [] } catch ([a = await f(1)]) { o.push(a) }',
  'o.push(new (await f(Array))(await f(1), await f(2)), Math.max(...await f([1,2]), await f(0)))',
  "let x = {}; for (x[await f('k')] of [1]) o.push(x)",
  'const g = async () => { for (const a of await f([1])) return a }; o.push(await g())',
]

onEachEngine('await', {}, (run) => {
  test.each(statements)('gives what Node gives: %s', async (statement) => {
    const code = `const f = async (v) => v, o = []\n${statement}\nreturn o`
    const { value, error } = await run(code)
    expect(error ?? value).toEqual(JSON.parse(JSON.stringify(await new AsyncFunction(code)())))
  })

  test('keeps the lines of the head of a loop, and of its body', async () => {
    const code =
      'for (const {\r\n  a,\r\n} of (await tools.echo({\r\n  list: [{ a: 1 }] })).list)\r\n  await tools.echo({ a })\r\nthrow 1 as number'
    const { calls, error } = await run(code)
    expect([...calls.map(({ line }) => line), error?.line]).toEqual([3, 5, 6])
  })
})
