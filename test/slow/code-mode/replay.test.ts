import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { CallTree } from '../../../base/call-tree.ts'
import { undoLastChanges } from '../../../session/undo.ts'
import { open } from '../../support/harness.ts'
import { copyLog, engines, place, root, shop, withoutSums } from '../../support/place.ts'

const tasks = JSON.parse(fs.readFileSync(join(root, 'test/fixtures/cases/tasks.json'), 'utf8'))
const never = new AbortController().signal

function replayAll({ harness, agent, id }: Awaited<ReturnType<typeof open>>) {
  agent.session.flush()
  const { roots } = new CallTree(harness.service('sessions').read(id).events)
  return Promise.all(roots.map((record) => harness.service('programs').replay(record, never)))
}

describe.each(engines)('on %s', (engine) => {
  for (const { name, code, expect: wanted } of tasks) {
    test(`${name}: gives its value, undoes and replays`, async () => {
      const here = place({}, shop)
      const original = here.tree()
      const dsh = await open(here, { engine, mode: 'full-access' })
      const { error, value } = await dsh.run(code)
      expect(error).toBeUndefined()
      if ('value' in wanted) expect(value).toEqual(wanted.value)
      for (const [path, content] of Object.entries(wanted.files ?? {})) expect(here.read(path)).toBe(content)
      await undoLastChanges(dsh.harness, dsh.agent.session, {})
      expect(await replayAll(dsh)).toEqual([{ status: 'same' }])
      expect(here.tree()).toEqual(original)
    })
  }

  test('races, timers, the clock, chance, the store and failures replay in another zone, with the workspace gone', async () => {
    const here = place({ 'a.txt': 'one\n' })
    const code = `
      const sleep = (ms: number) => new Promise((done) => setTimeout(() => done(ms), ms))
      const first = await Promise.race([sleep(1), tools.read({ file_path: 'a.txt' }), tools.glob({ pattern: '*' })])
      const failure = await tools.read({ file_path: 'none' }).catch((error) => error.code)
      store.set('luck', Math.random())
      console.log(new Date().toString(), new Date(2020, 0, 1).getTime(), first, failure)
      await tools.write({ file_path: 'b.txt', content: Date.now() + ' ' + store.get('luck') })
      return new Date(0).getHours()`
    const flags = ['--engine', engine]
    const { session, value } = await here.json(['run', '-', ...flags], { input: code, env: { TZ: 'Asia/Tokyo' } })
    expect(value).toBe(9)
    const later = await open(here, { session, engine })
    await later.run(`throw new Error('luck: ' + store.get('luck'))`)
    await later.run('return tools.nothing()')
    await later.close()
    fs.rmSync(here.cwd, { recursive: true })
    const env = { TZ: 'America/Lima', DSH_HOME: here.home }
    const { ok, programs } = await place().json(['replay', session], { env })
    expect([ok, programs]).toMatchObject([true, [{ status: 'same' }, { status: 'same' }, { status: 'not-run' }]])
    expect(fs.existsSync(here.cwd)).toBe(false)
  })

  test('a program that was stopped in an endless loop replays to its last call', async () => {
    const here = place({ 'a.txt': '' })
    const dsh = await open(here, { engine })
    const stop = new AbortController()
    dsh.ctx.on('session/event', ({ type }) => void (type === 'program/output' && stop.abort()))
    await dsh.run(`await tools.read({ file_path: 'a.txt' })\nconsole.log('spin')\nfor (;;) {}`, stop.signal)
    expect(await replayAll(dsh)).toEqual([{ status: 'cut-off' }])
  })
})

test('an altered log diverges, and the call and the line are named', async () => {
  const here = place({ 'a.txt': 'apple' })
  const dsh = await open(here)
  await dsh.run(`const { content } = await tools.read({ file_path: 'a.txt' })
    await tools.write({ file_path: 'b.txt', content })
    console.log('pri' + 'nted')
    store.set('key', 'sto' + 'red')
    return 'retu' + 'rned'`)
  await dsh.run(`throw new Error('thr' + 'own')`)
  const file = join(here.home, 'sessions', `${dsh.id}.jsonl`)
  const log = withoutSums(fs.readFileSync(file, 'utf8'))
  const named = { printed: 'Output 1', stored: 'store', returned: 'The value', thrown: 'The error', apple: 'Line 2' }
  for (const [word, what] of Object.entries(named)) {
    fs.writeFileSync(file, log.replace(word, 'altered'))
    expect(await replayAll(dsh)).toContainEqual(
      expect.objectContaining({ status: 'diverged', message: expect.stringContaining(what) }),
    )
  }
  const { code, stdout } = await here.dsh(['replay'])
  expect([code, stdout]).toEqual([1, expect.stringContaining('Line 2 calls write')])
})

test.each(engines)(
  'on %s, calls that are replayed in batches are each checked, and keep their lines',
  async (engine) => {
    const here = place({ 'a.txt': 'x'.repeat(12_000) })
    const dsh = await open(here, { engine })
    const { error } = await dsh.run(`for (let n = 0; n < 60; n++) {
      const { totalLines } = await tools.read({ file_path: 'a.txt', limit: n + 1 })
      if (totalLines !== 1) await tools.read({ file_path: 'other' })
    }
    await tools.glob({ pattern: '*' })
    await Promise.resolve({ file_path: 'none' }).then(tools.read)`)
    expect(error?.line).toBe(5)
    expect(await replayAll(dsh)).toEqual([{ status: 'same' }])

    const file = join(here.home, 'sessions', `${dsh.id}.jsonl`)
    const log = withoutSums(fs.readFileSync(file, 'utf8'))
    for (const limit of [5, 30, 55]) {
      fs.writeFileSync(file, log.replace(`"limit":${limit}}`, '"limit":99}'))
      expect(await replayAll(dsh)).toMatchObject([
        { status: 'diverged', line: 2, message: expect.stringContaining(':99') },
      ])
      const at = log.indexOf(`"limit":${limit}}`)
      fs.writeFileSync(file, log.slice(0, at) + log.slice(at).replace('"totalLines":1', '"totalLines":2'))
      const message = expect.stringMatching(/^Line 3 calls read.*"other"/s)
      expect(await replayAll(dsh)).toEqual([{ status: 'diverged', line: 3, message }])
    }
  },
)

test.each(engines)('on %s, a stack is not compared, and the text around it is', async (engine) => {
  const here = place()
  const dsh = await open(here, { engine })
  // A timer's callback is reached through other frames when it is replayed.
  const { error } = await dsh.run(`await tools.glob({ pattern: '*' })
    const stack: string = await new Promise((go) => setTimeout(() => go(String(new Error('x').stack)), 1))
    console.log(stack + '\\naf' + 'ter')
    for (let more = 14; more < 250; more++) console.log(stack.slice(0, stack.indexOf('dsh-program.js') + more))
    store.set('lines', stack.split('\\n'))
    await tools.write({ file_path: 'error.json', content: JSON.stringify({ stack, next: 'ne' + 'ighbour' }) })
    await tools.write({ file_path: 'other.txt', content: 'Error\\n    at els' + 'ewhere.js:1:1' })
    return stack`)
  expect(error).toBeUndefined()
  expect(await replayAll(dsh)).toEqual([{ status: 'same' }])
  const file = join(here.home, 'sessions', `${dsh.id}.jsonl`)
  const log = withoutSums(fs.readFileSync(file, 'utf8'))
  for (const word of ['\\nafter', 'neighbour', 'elsewhere']) {
    fs.writeFileSync(file, log.replace(word, `${word}-altered`))
    expect(await replayAll(dsh)).toMatchObject([{ status: 'diverged', message: expect.stringContaining('-altered') }])
  }
})

test('a log with the stack frames of another build replays and resumes', async () => {
  const here = place()
  copyLog(here, 'v1-stack')
  expect((await here.json(['replay'])).programs).toMatchObject([{ status: 'cut-off' }])
  expect(await here.json(['run', '--resume'])).toMatchObject({ ok: true, value: 'done' })
  expect([here.read('stack.txt'), here.read('last.txt')]).toEqual([null, 'last'])
})

test('a stored value that is gone is named, and the steps before it still replay', async () => {
  const here = place(
    Object.fromEntries([0, 1, 2, 3].map((n) => [`${n}.txt`, `${`file ${n} `.repeat(10)}\n`.repeat(400)])),
  )
  const dsh = await open(here)
  await dsh.run(`for (let n = 0; n < 4; n++)\n  await tools.read({ file_path: n + '.txt' })`)
  await dsh.close()
  const folder = join(here.home, 'values', dsh.id)
  const gone = fs.readdirSync(folder).filter((name) => fs.readFileSync(join(folder, name), 'utf8').includes('file 2'))
  expect(gone).toHaveLength(1)
  fs.rmSync(join(folder, gone[0]))
  expect((await here.json(['replay'])).programs).toMatchObject([
    { status: 'diverged', line: 2, message: expect.stringContaining(`stored value ${gone[0]}`) },
  ])
  expect((await here.json(['audit', '--step', '2'])).variables).toMatchObject({ n: '1' })
})

test('a resume fails, and does not wait, when the log has lost a call that the program heard from', async () => {
  const here = place({ 'a.txt': '' })
  const dsh = await open(here)
  await dsh.run(
    `await tools.read({ file_path: 'a.txt' })\nawait tools.glob({ pattern: '*' })\nawait tools.glob({ pattern: '**' })`,
  )
  await dsh.close()
  const file = join(here.home, 'sessions', `${dsh.id}.jsonl`)
  const log = withoutSums(fs.readFileSync(file, 'utf8'))
  const cut = log.slice(0, log.lastIndexOf('\n', log.lastIndexOf('"type":"tool/call"')) + 1)
  fs.writeFileSync(file, cut.replace('"n":1', '"lost":1'))
  const { code, stderr } = await here.dsh(['run', '--resume'])
  expect([code, stderr]).toEqual([1, expect.stringContaining('Line 2 calls glob, whose result is missing')])
})
