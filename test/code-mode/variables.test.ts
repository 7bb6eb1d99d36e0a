import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { CallTree } from '../../base/call-tree.ts'
import { forkSession } from '../../session/fork.ts'
import { type Options, open } from '../support/harness.ts'
import { engines, place } from '../support/place.ts'

async function notebook(options: Options = {}, at = place({ 'a.txt': 'alpha\n' })) {
  const session = await open(at, { mode: 'full-access', ...options })
  const value = async (code: string) => {
    const outcome = await session.run(code)
    expect(outcome.error, code).toBeUndefined()
    return outcome.value
  }
  /** The message with which a program is refused before its first effect. */
  const refusal = async (code: string) => {
    const { error } = await session.run(`await tools.write({ file_path: 'effect', content: '' })\n${code}`)
    expect(error?.kind, code).toBe('type')
    expect(session.logged('file/change')).toEqual([])
    return error?.message
  }
  /** Replays each program from its own events alone. */
  const replays = async () => {
    const records = new CallTree(session.agent.session.read()).roots.filter(({ program }) => program?.start)
    const statuses = new Set<string>()
    for (const record of records) {
      statuses.add((await session.harness.service('programs').replay(record, new AbortController().signal)).status)
    }
    return [...statuses]
  }
  return { ...session, at, value, refusal, replays }
}

describe.each(engines)('variables on %s', (engine) => {
  test('every kind of data arrives as it was', async () => {
    const { value } = await notebook({ engine })
    await value(`
      const nothing = undefined, odd = [NaN, -0, -Infinity, 10n ** 30n, null, '\\ud800', undefined]
      const map = new Map<any, any>([[{ k: 1 }, new Set([[1, 2]])]]), date = new Date(5), pattern = /a+/gi
      pattern.exec('xaa')
      const bytes = new Uint8Array([1, 0, 255, 128]), view = new Uint16Array(bytes.buffer, 2, 1)
      const loop: any = { list: [] }; loop.list.push(loop)
      const match = /(?<x>b)/.exec('ab'), holes = [1, , 3], groups = Object.groupBy([1], () => 'k')
      const sly = JSON.parse('{"__proto__":1}')
      let deep: any = null; for (let n = 0; n < 20000; n++) deep = { deep }
      const failure = await tools.read({ file_path: 'none' }).catch((error) => error)
      const { path, ...rest } = await tools.read({ file_path: 'a.txt' }), [, second = 2] = [1]
      enum Colour { red }
      if (path) { var hoisted = 1 }
      implicit = 2; return`)
    expect(
      await value(`
      view[0] = 0
      let depth = 0; for (let at = deep; at; at = at.deep) depth++
      return [typeof nothing, odd.map((item) => Object.is(item, -0) ? '-0' : String(item)), [...map].flat(), date.getTime(),
        String(pattern), pattern.lastIndex, [...bytes], loop.list[0] === loop, match.index, match.groups.x, 1 in holes,
        holes.length, Object.getPrototypeOf(groups), Object.keys(sly), depth, failure instanceof ToolCallError,
        failure.toolName, path, rest.content, second, Colour.red, hoisted, implicit]`),
    ).toEqual([
      'undefined',
      ['NaN', '-0', '-Infinity', `1${'0'.repeat(30)}`, 'null', '\ud800', 'undefined'],
      [{ k: 1 }, [[1, 2]]],
      5,
      '/a+/gi',
      3,
      [1, 0, 0, 0],
      true,
      1,
      'b',
      false,
      3,
      null,
      ['__proto__'],
      20000,
      true,
      'read',
      'a.txt',
      'alpha\n',
      2,
      0,
      1,
      2,
    ])
  })

  test('a TOML table lasts with its dates, and a URL is refused by its name', async () => {
    const { value, refusal } = await notebook({ engine })
    const text = 'day = 2020-01-02\nat = 07:30:15.250\nthen = 2020-01-02T03:04:05.250+02:00\n'
    await value(`const table = TOML.parse(${JSON.stringify(text)}), url = new URL('http://example.com')`)
    expect(await value('table.day.getTime()')).toBe(Date.UTC(2020, 0, 2))
    expect(await value('TOML.stringify(table)')).toBe(text)
    expect(await refusal('return url.host')).toContain('an instance of URL')
  })

  test('changes last, also through another variable, and only what is taken is logged', async () => {
    const { value, logged, replays } = await notebook({ engine })
    await value(`const rows = [{ n: 1 }], first = rows[0], seen = new Set(['a']), big = 'x'.repeat(1e6); let count = 0`)
    await value(`first.n = 2; seen.add('b'); count++; return`)
    await value(`seen = [...seen]; count += 1; return`)
    expect(await value('return [rows, seen, count, rows[0] === first]')).toEqual([[{ n: 2 }], ['a', 'b'], 2, true])
    expect(await value('const rows = 7; return rows')).toBe(7)
    expect(logged('program/start').map(({ takes }) => takes?.toSorted().join())).toEqual([
      undefined,
      'count,first,rows,seen',
      'count,seen',
      'count,first,rows,seen',
      undefined,
    ])
    expect(await replays()).toEqual(['same'])
  })

  test('functions bring what they use, and see a variable that is declared again', async () => {
    const { value, logged, replays } = await notebook({ engine })
    await value(`const rate = 2; let calls = 0; const scale = (n: number) => (calls++, n * rate); return`)
    await value(`
      async function size(file_path: string) {
        for (const line of (await tools.read({ file_path })).content.split('\\n')) return scale(line.length)
      }
      const table = { size }; return`)
    expect(await value(`\n\nreturn [await table.size('a.txt'), size.name]`)).toEqual([10, 'size'])
    expect(logged('tool/call').at(-1)).toMatchObject({ tool: 'read', line: 3 })
    expect(await value('const old = scale(1); const rate = 3; return [old, scale(1)]')).toEqual([2, 3])
    expect(await value(`return [await size('a.txt'), calls]`)).toEqual([15, 4])
    expect(await value(`function scale() { return 'new' }\nreturn size('a.txt')`)).toBe('new')
    expect(await replays()).toEqual(['same'])
  })

  test('what cannot be carried is refused with the reason', async () => {
    const { value, refusal } = await notebook({ engine })
    await value(`
      class Box {}
      const box = { inner: new Box() }, counter = (() => { let n = 0; return () => n++ })(), pending = Promise.resolve()
      const store = 1, usesStore = () => store, open = () => box, live = { get x() { return 1 } }; return`)
    expect(await refusal('new Box()')).toMatch(/Line 2: `Box` .* it is a class/)
    expect(await refusal('box')).toContain('holds an instance of Box')
    expect(await refusal('counter()')).toContain('closure')
    expect(await refusal('await pending')).toContain('a promise')
    expect(await refusal('live')).toContain('getter')
    expect(await refusal('usesStore()')).toContain('`store` of its own program')
    expect(await refusal('open()')).toContain('it uses `box`')
    expect(await value('pending = 1; const box = 2; return [typeof counter, open(), typeof store]')).toEqual([
      'undefined',
      2,
      'object',
    ])
    expect(await value('return pending')).toBe(1)
  })

  test('a failure or an early return leaves what was reached, and no call is repeated', async () => {
    const { value, run, report, refusal, logged } = await notebook({ engine })
    await value('const late = 1, other = 1, skipped = 1')
    const failed = await report(
      `const r = await tools.read({ file_path: 'a.txt' })\nthrow new Error('stop')\nconst late = 2`,
    )
    expect(failed.outcome.error?.line).toBe(2)
    await run('if (other) return\nconst skipped = 2')
    expect(await refusal('late')).toContain('ended before it got a value')
    expect(await refusal('skipped')).toContain('ended before it got a value')
    expect(await refusal('const r = r.content')).toContain('Assign to it')
    expect(await value('return [r.content, other, typeof late]')).toEqual(['alpha\n', 1, 'undefined'])
    expect(logged('tool/call').filter(({ tool }) => tool === 'read')).toHaveLength(1)
  })

  test('an entry function runs once, and its own variables are not at the top level', async () => {
    const { value, refusal } = await notebook({ engine })
    await value('let runs = 0\nasync function main() { const inner = 1; runs++ }')
    expect(await value('async () => runs')).toBe(1)
    expect(await value('function main() { return ++runs }')).toBe(2)
    expect(await value('export default () => runs')).toBe(2)
    expect(await refusal('inner')).toContain('only the top-level variables last')
  })
})

describe('the check', () => {
  test('knows the results of tools, after a restart and in a fork', async () => {
    const first = await notebook()
    await first.value(`
      const file = await tools.read({ file_path: 'a.txt' }), { content } = file
      const found = { all: (await tools.grep({ pattern: 'a' })).matches }, load = async () => 1; return`)
    await first.value('return file.path')
    const fork = forkSession(first.harness.service('sessions'), first.id)
    await first.close()
    for (const session of [first.id, fork]) {
      const { refusal, value } = await notebook({ session }, first.at)
      expect(await refusal('file.txet.length')).toContain('has no field `txet`')
      expect(await refusal('content.lenght + 1')).toContain('length')
      expect(await refusal('found.all.map((match) => match.lien + 1)')).toContain('`lien`')
      expect(await refusal('filee.path')).toMatch(/Did you mean `?file/)
      expect(await refusal('tools.write({ file_path: "b", content: file })')).toContain('content')
      expect(await value('return file.content')).toBe('alpha\n')
    }
  })

  test('refuses no good program', async () => {
    const probe = {
      name: 'probe',
      description: '',
      input: z.object({}),
      output: z.object({ a: z.number(), b: z.number().optional() }),
      run: () => ({ a: 1 }),
    }
    const first = await notebook({ tools: [probe] })
    const read = `await tools.read({ file_path: 'a.txt' })`
    await first.value(`
      const file = ${read}, marked = ${read}, files = [${read}], same = files, counts = {}, probed = await tools.probe({})
      marked.extra = { n: 1 }; marked.content = marked.content.split('')
      const mark = (it) => { it.mark = 'm' }, fill = () => { kept.mark = 'k' }, kept = ${read}
      let mode = null; return`)
    for (const code of [
      'marked.extra.n + marked.content.join("")',
      'String(counts.anything) + String(probed.b)',
      'same.push({ other: "o" }); files[1].other.length',
      `const fresh = ${read}; mark(fresh); fresh.mark.length`,
      `const list = [${read}]; list.forEach(mark); list[0].mark.length`,
      'fill(); kept.mark.length',
      `const kept = ${read}; fill(); kept.mark.length`,
      'mode = { x: 1 }; file = [1]; file.length + mode.x',
    ])
      await first.value(code)
    await first.close()
    expect(await (await notebook({ session: first.id }, first.at)).value('probed.a')).toBe(1)
  })
})

test('programs that run at once lose no change', async () => {
  const { value } = await notebook()
  await value('let n = 0')
  await Promise.all([1, 2, 3].map(() => value('await new Promise((go) => setTimeout(go, 5)); n++')))
  expect(await value('n')).toBe(3)
})

test('a variable may come from the store, the clock or chance', async () => {
  const { value } = await notebook()
  await value('store.set("k", 1)')
  const made = await value('const made = [store.get("k"), Date.now(), Math.random()]; store.set("k", 2); made')
  expect(await value('made')).toEqual(made)
})

test('the audit shows a carried variable at a call', async () => {
  const { value, agent, harness } = await notebook()
  await value(`const name = 'a.txt'`)
  await value('await tools.read({ file_path: name })')
  const record = new CallTree(agent.session.read()).roots[1]
  const replay = await harness.service('programs').replay(record, new AbortController().signal, [0])
  expect(replay.variables[0]).toEqual({ name: "'a.txt'" })
})

test('a saved program neither sees nor adds variables', async () => {
  const { value, refusal } = await notebook()
  await value(`const mine = 1
    await tools.save_tool({ name: 'peek', description: 'd', input: { type: 'object' }, code: 'const theirs = 1; return typeof mine' })`)
  expect(await value('return [mine, await tools.peek({})]')).toEqual([1, 'undefined'])
  expect(await refusal('theirs')).toContain('not defined')
})

test('variables outlast compaction, and the model is told which there are', async () => {
  const script = [
    { code: 'const a = 1, other = 2\nconst pending = Promise.resolve()\nthrow new Error("stop")\nconst never = 3' },
    'Failed.',
    { code: 'return "got-" + a' },
    'Done.',
  ]
  const { agent, logged } = await notebook({ script })
  await agent.followup('one')
  agent.session.append('context/summary', { before: agent.session.lastSeq, text: 'Summary.' })
  await agent.followup('two')
  const [failure, success] = logged('tool/message').map(({ text }) => text)
  expect(success).toContain('got-1')
  expect(success).toMatch(/Variables from earlier programs: a$/)
  expect(failure).toMatch(/Variables to go on with: other, a$/)
})

test('a name like a global belongs to its own program', async () => {
  const { value, refusal, harness, agent } = await notebook()
  const withTexts = async (code: string, texts: string[]) =>
    (await harness.service('programs').run(agent, { code, texts }, new AbortController().signal)).outcome.value
  await withTexts(
    `const given = texts[0], first = () => texts[0], rows = (text) => CSV.parse(text); finish('x'); return`,
    ['old'],
  )
  await value('const texts = [1], finish = 1, CSV = 1, store = 1, sh = 1')
  const code = 'const CSV = 2; return [texts[0], given, typeof finish, typeof store, typeof sh, rows("a\\n1")]'
  expect(await withTexts(code, ['new'])).toEqual(['new', 'old', 'function', 'object', 'function', [{ a: '1' }]])
  expect(await refusal('first()')).toContain('`texts` of its own program')
})

test('the check knows the result of a carried function that wraps a tool', async () => {
  const { value, refusal } = await notebook()
  await value(`
    const run = (command: string) => tools.bash({ command })
    async function read(file_path: string) { return await tools.read({ file_path }) }
    const either = (path?: string) => { if (!path) return { text: 'none' }; return tools.read({ file_path: path }) }
    const sh = run; return`)
  expect(await refusal("return run('true').stdout")).toContain('await')
  expect(await refusal("return (await read('a.txt')).text")).toContain('no field `text`')
  expect(await refusal("return sh('true')")).toContain('`sh` is a tag')
  expect(await value("[either().text, ...(await Promise.all(['a.txt'].map(read))).map((file) => file.path)]")).toEqual([
    'none',
    'a.txt',
  ])
})
