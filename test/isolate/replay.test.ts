import { expect, test } from 'vitest'
import type { CallResult, ProgramCall } from '../../seams/code-runtime.ts'
import { onEachEngine } from './harness.ts'

const instantly = async ({ args }: ProgramCall): Promise<CallResult> => ({ ok: true, json: JSON.stringify(args) })
const padded = (n: number): CallResult => ({ ok: true, json: JSON.stringify({ n, padding: 'x'.repeat(1000) }) })

/** Calls in turn, with more results than are sent at once. */
const longPast = (count: number) => ({
  wakes: Array.from({ length: count }, (_, n) => [n]),
  clock: [],
  stop: true,
  calls: { prefetchResult: padded, replayed() {} },
})

onEachEngine('replay', {}, (run, engine) => {
  test('the past decides races, timers, the clock and random numbers', async () => {
    const code = `const started = Date.now()
      const winner = await Promise.race([tools.sleep({ ms: 60 }), tools.sleep({ ms: 1 })])
      const raced = await Promise.race([tools.sleep({ ms: 200 }), new Promise((go) => setTimeout(go, 5, 'timer'))])
      let spins = 0
      for (const until = Date.now() + 3; Date.now() < until; ) spins++
      const format = globalThis.Intl && new Intl.DateTimeFormat('en', { second: 'numeric', fractionalSecondDigits: 3 })
      return [winner, raced, spins, +new Date() - started, Date(), Math.random(), format?.format(), format?.formatToParts()]`
    const first = await run(code)
    const past = { wakes: first.wakes, clock: first.clock, stop: true }
    const second = await run(code, { past, host: { call: instantly } })
    expect(first.error).toBeUndefined()
    expect(second).toMatchObject({ value: first.value, wakes: [], clock: [], events: ['caughtUp'] })
  })

  test('a recorded timer does not wait', async () => {
    const past = { wakes: [[0]], clock: [], stop: true }
    expect((await run('await new Promise((go) => setTimeout(go, 1e9)); return 1', { past })).value).toBe(1)
  })

  test('a program goes on live when its past is used up', async () => {
    const code = `const timer = new Promise((go) => setTimeout(go, 5)), then = Date.now()
      await tools.echo(); await timer; await tools.echo(); return [then, Date.now() > 5]`
    const end = await run(code, { past: { wakes: [[1]], clock: [[5, 1]], stop: false } })
    expect(end).toMatchObject({ value: [5, true], wakes: [[0], [2]], events: ['caughtUp'] })
    expect(end.clock).toHaveLength(1)
  })

  test('a host may hold a call back until the program has caught up', async () => {
    let caughtUp = () => {}
    const held = new Promise<void>((go) => {
      caughtUp = go
    })
    const call = (made: ProgramCall) => (made.n === 0 ? held.then(() => instantly(made)) : instantly(made))
    const past = { wakes: [[1]], clock: [], stop: false }
    const end = await run('const p = tools.echo({ a: 1 }); await tools.echo(); return p', {
      past,
      host: { call, caughtUp },
    })
    expect(end.value).toEqual({ a: 1 })
  })

  test('with stop, a program that was cut off replays to its last call', async () => {
    const end = await run('await tools.echo(); await tools.sleep({ ms: 1e9 })', {
      past: { wakes: [[0]], clock: [], stop: true },
    })
    expect(end).toMatchObject({ error: { kind: 'aborted' }, calls: [{ n: 0 }, { n: 1 }] })
  })

  test.each([[[[3]]], [[[0], [1]]]])('a program that does not fit the wakes %j has diverged', async (wakes) => {
    const { error } = await run('await tools.echo()', { past: { wakes, clock: [], stop: true } })
    expect(error).toEqual({ kind: 'aborted', message: expect.stringContaining('diverged from its log') })
  })

  test('a long past is replayed in order, whatever else the program asks of the host meanwhile', async () => {
    const code = `let sum = 0
      for (let n = 0; n < 600; n++) {
        sum += (await tools.echo()).n
        if (n % 7 === 0) sum += store.get('one')
        if (n === 300) sum += Object.keys(tools['my web']).length
      }
      return sum`
    const end = await run(code, { past: longPast(600), host: { call: async ({ n }) => padded(n), storeGet: () => 1 } })
    expect(end).toMatchObject({ value: (599 * 600) / 2 + 86 + 1, wakes: [], events: ['caughtUp'] })
  })

  test.each([2, 200])(
    'a program that ends after %i calls of a long past has diverged, and the next runs',
    async (count) => {
      const { error } = await run(`for (let n = 0; n < ${count}; n++) await tools.echo()`, { past: longPast(600) })
      expect(error?.message).toContain('it ended early')
      expect((await run('return tools.echo({ a: 1 })')).value).toEqual({ a: 1 })
    },
  )

  // A log does not hold the order of microtasks, so a change to it would make stored logs diverge.
  test('promises settle in the order that logs were recorded with', async () => {
    const code = `const order = []
      const chains = {
        resolved: Promise.resolve(1),
        rejected: Promise.reject(1).catch(() => {}),
        adopted: new Promise((go) => go(Promise.resolve(1))),
        thenable: Promise.resolve({ then: (go) => go(1) }),
        awaited: (async () => { await 1; await Promise.resolve(1) })(),
        raced: Promise.race([Promise.resolve(1)]).finally(() => {}),
      }
      await Promise.all(Object.entries(chains).map(([name, p]) => p.then(() => order.push(name)).then(() => order.push(name))))
      return order.join(' ')`
    expect((await run(code)).value).toBe(
      'resolved rejected thenable resolved rejected adopted thenable awaited adopted awaited raced raced',
    )
  })

  test('the clock is reported before what depends on it', async () => {
    const order: string[] = []
    const host = { readClock: () => void order.push('clock'), output: () => void order.push('output') }
    await run('console.log(Date.now()); Date.now()', { host })
    expect(order).toEqual(['clock', 'output', 'clock'])
  })

  test('random numbers depend on the seed alone', async () => {
    const random = async (seed: number) => (await run('return Math.random().toFixed(3)', { seed })).value
    expect(await random(1)).toBe(await random(1))
    expect(await random(1)).not.toBe(await random(2))
  })

  test('dates are in the time zone of the program', async () => {
    const code =
      'class Day extends Date {}\nreturn [new Day(0).getHours(), +new Date(1970, 0, 1, 9), new Day() instanceof Day]'
    expect((await run(code, { timeZone: 'Asia/Tokyo' })).value).toEqual([9, 0, true])
  })

  test('a program may name its engine', async () => {
    expect((await run('return typeof Intl')).value).toBe(engine === 'quickjs' ? 'undefined' : 'object')
    expect((await run('return typeof Intl', { engine: 'quickjs' })).value).toBe('undefined')
  })

  test.each(['', ': number[]'])('inspectAt gives the variables in scope at a call, with types "%s"', async (type) => {
    const code = `const seen${type} = [], item = 'outer', long = 'x'.repeat(1e5)
      function helper(hidden) {}
      for (const item of [1, 2, 3]) {
        seen.push((await tools.echo({ item },)).item)
      }
      const later = 1`
    const { variables, calls } = await run(code, { inspectAt: [0, 1] })
    expect(variables[0]).toMatchObject({ seen: '[]', item: '1' })
    expect(variables[1]).toEqual({ seen: '[ 1 ]', item: '2', long: expect.stringMatching(/^.{100,2100}$/s) })
    expect(calls).toMatchObject([{ line: 4, args: { item: 1 } }])
  })
})
