import { jsonSchema, tool } from 'ai'
import { expect, onTestFinished, test, vi } from 'vitest'
import { boot, defineTool, z } from '../../../index.ts'
import { chatServer } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'

const risky = defineTool({ name: 'risky', description: '', input: z.object({}), needsApproval: true, run: () => 'ran' })

async function booted(options = {}, { cwd, home } = place({ 'AGENTS.md': 'marmot' })) {
  const dsh = await boot({ cwd, home, ...options })
  onTestFinished(() => dsh.dispose())
  return dsh
}

test('sessions share no approval, variable or saved program, and keep their own after a restart', async () => {
  const here = place()
  const dsh = await booted({ tools: [risky] }, here)
  const a = await dsh.open({ approve: () => ({ kind: 'always' }) })
  const b = await dsh.open({ mode: 'read-only' })
  const c = await dsh.open({ approve: () => ({ kind: 'deny' }) })
  const save = "await tools.save_tool({ name: 'mine', description: '', input: { type: 'object' }, code: 'return 7' })"
  expect((await a.run(`const kept = await tools.risky({}); ${save}`)).ok).toBe(true)
  for (const code of ['await tools.risky({})', 'kept', 'await tools.mine({})'])
    expect((await c.run(code)).ok).toBe(false)
  expect((await dsh.run('await tools.risky({})')).ok).toBe(false)
  await dsh.dispose()

  const restarted = await booted({ tools: [risky] }, here)
  await expect(restarted.open({ id: a.id.slice(0, 6) })).rejects.toMatchObject({ code: 'session-unknown' })
  const again = await restarted.open({ id: a.id })
  expect((await again.run('return [kept, await tools.risky({}), await tools.mine({})]')).value).toEqual([
    'ran',
    'ran',
    7,
  ])
  const write = "await tools.write({ file_path: 'a', content: '' })"
  expect((await (await restarted.open({ id: b.id })).run(write)).error.message).toContain('read-only')

  await again.run(write)
  expect((await (await again.fork()).audit()).programs).toHaveLength(3)
  expect((await again.undo()).removed).toEqual(['a'])
})

test('programs that wait hold up no other session, however many there are', async () => {
  const dsh = await booted({ builtinTools: false, tools: [risky] })
  let asked = 0
  const waiting = await dsh.open({ approve: () => new Promise(() => asked++) })
  const stop = new AbortController()
  const held = Array.from({ length: 6 }, () => waiting.run('await tools.risky({})', { signal: stop.signal }))
  await expect.poll(() => asked).toBe(1)
  expect((await (await dsh.open()).run('return 1')).value).toBe(1)
  stop.abort()
  expect((await Promise.all(held)).map(({ ok }) => ok)).not.toContain(true)
})

test('with no built-in tools the model hears of no workspace, and apiKey and config need no file', async () => {
  const model = await chatServer([{ status: 500 }, 'Hello.'])
  const config = { retry: { config: { retries: 1, firstDelayMs: 0 } } }
  const read = defineTool({ name: 'read', description: 'Mine.', input: z.object({}), run: () => 1 })
  const dsh = await booted({ builtinTools: false, tools: [read], baseUrl: model.url, apiKey: 'made-up-key-7', config })
  const session = await dsh.open()
  const events = []
  const answer = await session.ask('made-up-key-7', { onEvent: (event) => events.push(event) })
  expect(answer).toMatchObject({ text: 'Hello.', usage: { inputTokens: 1000, outputTokens: 20 } })
  expect([events[0].type, events.at(-1).type]).toEqual(['turn/start', 'turn/end'])
  expect(JSON.stringify(events)).not.toContain('made-up-key-7')
  expect(JSON.stringify(model.requests[1].messages)).not.toMatch(/workspace|shell|bash|\bfiles?\b|marmot|sandbox/i)
  expect((await session.run('return Object.keys(tools)')).value).toEqual(['find_tools', 'read', 'read_output'])
})

test("a server's user cannot start the host's commands, and a listener that rejects ends nothing", async () => {
  const model = await chatServer(['Hello.'])
  const here = place({ '.claude/commands/deploy.md': 'marmot' })
  const dsh = await booted({ builtinTools: false, baseUrl: model.url, apiKey: 'made-up-key-7' }, here)
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
  onTestFinished(() => warn.mockRestore())
  const onEvent = () => Promise.reject(new Error('The socket is closed.'))
  expect((await (await dsh.open()).ask('/deploy', { onEvent })).text).toBe('Hello.')
  expect(model.requests[0].messages.at(-1)?.content).toBe('/deploy')
  expect(warn).toHaveBeenCalledWith(expect.stringContaining('The socket is closed.'), 'dsh')
})

test('builtinTools can name some, and refuses a name that is none', async () => {
  const dsh = await booted({ builtinTools: ['read', 'grep'] })
  expect((await dsh.run('return Object.keys(tools)')).value).toEqual(['find_tools', 'grep', 'read', 'read_output'])
  await expect(booted({ builtinTools: ['reed'] })).rejects.toThrow('Did you mean read?')
})

test('as a tool, a large set of AI SDK tools stays searchable, and needsApproval is honoured', async () => {
  const inputSchema = jsonSchema({ type: 'object', properties: { n: { type: 'number' } }, required: ['n'] })
  const make = (index: number) =>
    tool({
      description: `Number ${index}. ${'Words. '.repeat(20)}`,
      inputSchema,
      needsApproval: ({ n }) => n > 9,
      execute: ({ n }) => n + index,
    })
  const tools = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`add_${index}`, make(index)]))
  const { description, execute } = await (await (await booted({ tools })).open()).asTool()
  expect(description.length).toBeLessThan(16_000)
  expect(description).not.toContain('llm(args')
  expect(await execute({ code: "return await tools.find_tools({ query: 'add_250' })" })).toContain('add_250(args')
  expect(await execute({ code: 'return await tools.add_250({ n: 1 })' })).toBe('251')
  expect(await execute({ code: 'return await tools.add_250({ n: 10 })' })).toContain('denied')
})
