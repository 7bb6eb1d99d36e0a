import { execFileSync } from 'node:child_process'
import { randomBytes, randomUUID } from 'node:crypto'
import fs from 'node:fs'
import { join } from 'node:path'
import { Client, Connection } from '@temporalio/client'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { startTemporal, temporal } from '../../../scripts/temporal-server.mjs'
import { batchOf, effect, key, namesOf, repository, waitForGo } from '../../support/batch.ts'
import { chatServer } from '../../support/chat-server.ts'
import { hasSandbox, type Place, place, root } from '../../support/place.ts'

const patience = { timeout: 120_000 }
const statuses = ({ tasks }) => tasks.map(({ status }) => status)

describe.skipIf(!temporal)('a batch on workers', { timeout: 240_000 }, () => {
  let server: Awaited<ReturnType<typeof startTemporal>>
  let client: Client
  beforeAll(async () => {
    server = await startTemporal()
    client = new Client({ connection: await Connection.connect({ address: server.address }) })
  }, 60_000)
  afterAll(async () => {
    await client.connection.close()
    server.stop()
  })

  /** A queue of the test's own. A worker with a name has a home of its own. */
  function cluster(here: Place) {
    const flags = ['--temporal', server.address, '--queue', randomUUID()]
    const homeOf = (name?: string) => (name ? { DSH_HOME: `${here.home}-${name}` } : {})
    const worker = (name?: string, ...more: string[]) =>
      here.start(['worker', ...flags, ...more], { env: { ...key, ...homeOf(name) } })
    return { flags, homeOf, worker, batch: ['batch', 'b.yaml', ...flags] }
  }

  /** Every payload in the histories of a queue's workflows, as text. */
  async function payloadsOf(queue: string) {
    const texts: string[] = []
    const gather = (value: unknown) => {
      if (value instanceof Uint8Array) texts.push(Buffer.from(value).toString())
      else if (typeof value === 'object' && value) Object.values(value).forEach(gather)
      else texts.push(String(value))
    }
    for await (const { workflowId } of client.workflow.list({ query: `TaskQueue = '${queue}'` }))
      gather(await client.workflow.getHandle(workflowId).fetchHistory())
    return texts.join('\n')
  }

  test('two workers do 100 tasks while one is killed and the client goes away: all finish, and no effect repeats', async () => {
    const names = namesOf(100)
    const blocking = names.slice(10, 18)
    const tasks = names.map((name) => ({
      name,
      program: effect('1') + (blocking.includes(name) ? waitForGo : '') + effect('2'),
    }))
    const here = batchOf({}, tasks)
    const { worker, batch } = cluster(here)
    const [doomed] = [worker(), worker()]
    const first = here.start([...batch, '--jobs', '8'])
    // These eight fill every place of both workers.
    await expect.poll(() => blocking.map((name) => here.read(`${name}/effects`)).join(''), patience).toBe('11111111')
    doomed.child.kill('SIGKILL')
    first.child.kill('SIGINT')
    expect(await first.done).toMatchObject({ code: 130, stderr: expect.stringContaining('--cancel') })
    expect(await here.dsh(['batch', 'b.yaml'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--temporal'),
    })
    for (const name of blocking) here.write(`${name}/go`, '')
    expect(statuses(await here.json(batch))).toEqual(Array(100).fill('passed'))
    expect(names.map((name) => here.read(`${name}/effects`))).toEqual(Array(100).fill('12'))
  })

  test("a worker with another home starts a dead one's clone again, and leaves its folder alone", async () => {
    const here = batchOf({}, ['folder', 'origin'])
    const program = effect('1') + waitForGo + effect('2')
    const tasks = [
      { name: 'folder', workspace: 'folder' },
      { name: 'clone', workspace: repository(here, 'origin') },
    ]
    here.write('b.yaml', JSON.stringify({ program, tasks }))
    const { worker, batch } = cluster(here)
    const cloneOf = (name: string) => {
      const clones = `${here.home}-${name}-clones`
      const found = fs.existsSync(clones) && fs.readdirSync(clones).find((entry) => !entry.includes('partial'))
      return `../home-${name}-clones/${found}`
    }
    const doomed = worker('a')
    const following = here.json(batch)
    await expect
      .poll(() => [here.read('folder/effects'), here.read(`${cloneOf('a')}/effects`)], patience)
      .toEqual(['1', '1'])
    doomed.child.kill('SIGKILL')
    here.write('folder/go', '')
    worker('b')
    await expect.poll(() => here.read(`${cloneOf('b')}/effects`), patience).toBe('1')
    here.write(`${cloneOf('b')}/go`, '')
    expect(statuses(await following)).toEqual(['interrupted', 'passed'])
    expect([here.read('folder/effects'), here.read(`${cloneOf('b')}/effects`)]).toEqual(['1', '12'])
  })

  test('a cancel suspends the tasks, and only the home that began them can go on', async () => {
    const here = batchOf({ program: effect('1') + waitForGo + effect('2') }, namesOf(3))
    const { worker, batch, flags } = cluster(here)
    worker('a', '--jobs', '2')
    const first = here.start(batch)
    const effects = () => namesOf(3).map((name) => here.read(`${name}/effects`))
    await expect.poll(() => effects().join(''), patience).toBe('11')
    first.child.kill('SIGKILL')
    await first.done
    expect(statuses(await here.json([...batch, '--cancel']))).toEqual(Array(3).fill('unfinished'))
    const [begun] = namesOf(3).filter((_, at) => effects()[at] === '1')
    for (const name of namesOf(3)) here.write(`${name}/go`, '')
    expect(statuses(await here.json(['batch', 'b.yaml', '--tasks', begun]))).toEqual(['interrupted'])
    await here.dsh(['batch', 'b.yaml', ...flags])
    expect(effects()).toEqual(namesOf(3).map((name) => (name === begun ? '1' : '12')))
  })

  test("results and diffs reach the client, the history holds no key and no file's content, and the worker's mode is the most", async () => {
    const [secret, large] = ['content-of-a-file', randomBytes(500_000).toString('base64')]
    const copy = `const { content } = await tools.read({ file_path: 'source' })
await tools.write({ file_path: 'copy', content })
throw new Error(content.slice(0, 17))`
    const here = batchOf({ prompt: 'Go' }, [{ name: 'copies', program: copy, prompt: null }, 'asks', 'waits'])
    here.write('copies/source', `${secret}\n${large}\n`)
    const model = await chatServer(['Done.'])
    const { worker, batch, flags } = cluster(here)
    worker('a', ...model.flags)
    const { tasks } = await here.json([...batch, '--jobs', '1', '--total-tokens', '1000', '--mode', 'full-access'])
    expect(tasks).toMatchObject([
      { status: 'failed', changed: ['copy'], problem: expect.stringContaining(secret) },
      { status: 'passed', tokens: 1020, warnings: [expect.stringContaining('ran in workspace-write')] },
      { status: 'unfinished', problem: expect.stringContaining('--total-tokens') },
    ])
    expect(tasks[0].diff.startsWith(`${here.home}/`)).toBe(true)
    expect(fs.readFileSync(tasks[0].diff, 'utf8')).toContain(`+${secret}\n+${large}\n`)
    await expect.poll(() => payloadsOf(flags[3])).toMatch(/^(?=.*"copies")(?=.*"sealed")/s)
    const history = await payloadsOf(flags[3])
    for (const text of [secret, large.slice(0, 30), key.DEEPSEEK_API_KEY]) expect(history).not.toContain(text)

    here.rewrite({ prompt: `Use ${key.DEEPSEEK_API_KEY}` })
    expect(await here.dsh(batch, { env: key })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('one of your keys'),
    })
  })

  test.skipIf(!hasSandbox)('the example gives the same table with and without Temporal', async () => {
    const here = place()
    execFileSync(process.execPath, [join(root, 'examples/batch/set-up.mjs'), join(here.cwd, 'example')])
    const { worker, flags, homeOf } = cluster(here)
    const [batch, scripted] = [
      ['batch', 'example/migrate.yaml'],
      ['--patch', 'example/scripted.yaml'],
    ]
    worker('worker', ...scripted)
    const local = await here.dsh([...batch, ...scripted])
    expect(local).toMatchObject({ code: 0, stdout: expect.stringContaining('20 tasks: 20 passed') })
    expect(local.stdout.match(/\w+(?= +passed, by the model)/g)).toEqual(['fraud', 'payments'])
    expect(await here.dsh([...batch, ...flags], { env: homeOf('client') })).toMatchObject({
      code: 0,
      stdout: local.stdout,
    })
  })
})
