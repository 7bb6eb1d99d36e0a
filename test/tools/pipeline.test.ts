import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { expect, onTestFinished, test, vi } from 'vitest'
import { z } from 'zod'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const tool = (name, run, extra = {}) => ({
  name,
  description: name,
  input: z.object({ n: z.number().default(0) }),
  run,
  ...extra,
})
const echo = tool('echo', (args) => args, { readOnly: true })
const boot = (...tools) => open(place(), { tools, mode: 'full-access' })

test('arguments and results are validated at run time', async () => {
  const { run } = await boot(
    echo,
    tool('liar', () => ({ n: 'x' }), { output: z.object({ n: z.number() }) }),
  )
  const { value } =
    await run(`const calls = [tools.echo(JSON.parse('{"n":"1"}')), tools.echo(JSON.parse('{"m":1}')), tools.liar({})]
    return (await Promise.allSettled(calls)).map((r: any) => r.reason.code + ' ' + r.reason.message)`)
  expect(value).toEqual([
    expect.stringMatching(/^invalid-arguments .* n: expected number/),
    expect.stringMatching(/^invalid-arguments .* Unknown key m/),
    expect.stringMatching(/^invalid-result liar ran/),
  ])
})

test('a JSON Schema that allows extra keys gets them, with a warning for a near miss', async () => {
  const { report } = await boot(
    tool('loose', (args) => args, { input: { type: 'object', properties: { limit: { type: 'number' } } } }),
  )
  const { outcome, report: text } = await report('return tools.loose({ limt: 1 })')
  expect(outcome.value).toEqual({ limt: 1 })
  expect(text).toContain('Did you mean limit?')
})

test('rewritten arguments are validated again, and both forms are logged', async () => {
  const { ctx, run, logged } = await boot(echo)
  ctx.on('tools/pre-execute', async (call, next) =>
    call.name === 'echo' ? { kind: 'allow', args: { n: call.args.n === 1 ? 2 : 'x' } } : next(),
  )
  expect((await run('return tools.echo({ n: 1 })')).value).toEqual({ n: 2 })
  expect([logged('tool/call')[1].args, logged('tool/start')[1].args]).toEqual([{ n: 1 }, { n: 2 }])
  expect((await run('return tools.echo({ n: 5 })')).error.message).toContain('Bad arguments')
})

test('a pre-execute listener that throws denies', async () => {
  let ran = false
  const { ctx, run, logged } = await boot(tool('act', () => (ran ||= true)))
  ctx.on('tools/pre-execute', (call, next) => (call.name === 'act' ? Promise.reject(new Error('boom')) : next()))
  expect((await run('await tools.act({})')).error.message).toContain('boom')
  expect([ran, logged('tool/result')[0].status]).toEqual([false, 'denied'])
})

test('execute may retry, and post-execute may replace the result that the program and the log get', async () => {
  let count = 0
  const { ctx, run, logged } = await boot(tool('count', () => ++count))
  ctx.on('tools/execute', async (call, next) => (call.name === 'count' ? next().then(() => next()) : next()))
  ctx.on('tools/post-execute', async ({ call, outcome }, next) =>
    call.name === 'count' ? { ...outcome, value: outcome.value * 10 } : next(),
  )
  expect((await run('return tools.count({})')).value).toBe(20)
  expect(logged('tool/result')[0].value).toBe(20)
})

test('read-only calls overlap, and any other runs alone in the order submitted', async () => {
  const trace: string[] = []
  const traced = async ({ n }) => {
    trace.push(`+${n}`)
    await new Promise((go) => setTimeout(go, 5))
    trace.push(`-${n}`)
  }
  const { run } = await boot(tool('look', traced, { readOnly: true }), tool('act', traced))
  await run(
    'await Promise.all([tools.look({ n: 1 }), tools.look({ n: 2 }), tools.act({ n: 3 }), tools.act({ n: 4 }), tools.look({ n: 5 })])',
  )
  expect(trace.join('')).toBe('+1+2-1-2+3-3+4-4+5-5')
})

test("a tool's own calls are logged under it, and a read-only tool can make only read-only ones", async () => {
  const relay = (_, { tools }) => tools.write({ file_path: 'a.txt', content: 'x' })
  const { run, logged } = await boot(tool('outer', relay), tool('sneak', relay, { readOnly: true }))
  expect((await run('return tools.outer({})')).value).toEqual({ path: 'a.txt', created: true })
  expect(logged('tool/call')[2]).toMatchObject({ tool: 'write', parent: logged('tool/start')[1].call, line: 1 })
  expect((await run('return tools.sneak({})')).error.message).toContain('sneak is read-only')
})

/** Keeps what the log held when it was last synced, which is all that a power cut is sure to leave. */
function watchSyncs() {
  const disk = { synced: '' }
  const sync = fs.fdatasyncSync
  const spy = vi.spyOn(fs, 'fdatasyncSync').mockImplementation((descriptor) => {
    sync(descriptor)
    const bytes = Buffer.alloc(fs.fstatSync(descriptor).size)
    fs.readSync(descriptor, bytes, 0, bytes.length, 0)
    disk.synced = bytes.toString()
  })
  syncBuiltinESMExports()
  onTestFinished(() => {
    spy.mockRestore()
    syncBuiltinESMExports()
  })
  return disk
}

test('a call is on disk before it runs', async () => {
  const disk = watchSyncs()
  const here = place()
  const { run } = await open(here, { mode: 'full-access', tools: [tool('peek', () => disk.synced)] })
  const afterPowerCut = (await run('return tools.peek({})')).value
  const events = afterPowerCut.split('\n').filter(Boolean).map(JSON.parse)
  expect(events.slice(-2)).toMatchObject([{ type: 'tool/call', data: { tool: 'peek' } }, { type: 'tool/start' }])
})

test('a name can be registered once', async () => {
  await expect(boot(tool('read', () => 1))).rejects.toThrow('The name read is taken')
})
