// The life of an E2B sandbox, through the real SDK. world.test.ts has what every remote must do.
import fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { rgPath } from '@vscode/ripgrep'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { environmentOf } from '../../../presets/configure.ts'
import { dumpConfig } from '../../../presets/dump.ts'
import { start } from '../../../presets/start.ts'
import { nodeProblem } from '../../../providers/e2b/client.ts'
import { e2bProblem, startE2b } from '../../support/e2b/index.ts'
import { type Options, open } from '../../support/harness.ts'
import { isAlive, place } from '../../support/place.ts'

const remote = 'e2b://base/~'
const write = (name: string, content: string) => `await tools.write({ file_path: '${name}', content: '${content}' })`
const read = (name: string) => `return (await tools.read({ file_path: '${name}' })).content`

/** A stand-in of the test's own, and a home whose configuration reaches it. */
async function cloud(config: object = {}) {
  const e2b = await startE2b(rgPath)
  onTestFinished(e2b.stop)
  for (const [name, value] of Object.entries(e2b.env)) vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
  const here = place({ '../home/config.yaml': JSON.stringify({ subprocess: { config } }) })
  const fileIn = (index: number, name: string) => {
    const path = join(String(e2b.machines[index]?.home), name)
    return fs.existsSync(path) ? fs.readFileSync(path, 'utf8') : ''
  }
  return {
    e2b,
    here,
    fileIn,
    /** Files and commands alone, with no session. */
    async connect(address = remote, onWarning = (_: string) => {}) {
      const only = ['secrets', 'subprocess', 'fs']
      const harness = await start({ cwd: here.cwd, home: here.home, remote: address, only, onWarning })
      onTestFinished(harness.dispose)
      return harness
    },
    begin: (options?: Options) => open(here, { remote, mode: 'full-access', ...options }),
    resume: (session: string) => open(here, { session, mode: 'full-access' }),
    /** Starts the built command on a program that waits, and gives the pid of its `sleep`. */
    async startSleeper() {
      const input = `${write('a.txt', 'kept')}; await tools.bash({ command: 'sleep 60 & echo $! > pid; wait' })`
      const index = e2b.machines.length
      const run = here.start(['run', '-', '--remote', remote, '--mode', 'full-access'], { input })
      await expect.poll(() => fileIn(index, 'pid')).toMatch(/\d\n/)
      return { ...run, pid: Number(fileIn(index, 'pid')) }
    },
  }
}

test('an address names a template and a path, in one spelling', () => {
  expect(environmentOf({ remote: 'E2B://team%2Fshop:v2/srv/shop/' }).remote).toBe('e2b://team%2Fshop:v2/srv/shop')
  for (const bad of ['e2b://base', 'e2b:///a', 'e2b:base/a', 'e2b://me@base/a', 'e2b://a b/c', 'e2b://base/a\nb'])
    expect(() => environmentOf({ remote: bad })).toThrow('--remote takes e2b://TEMPLATE/path')
})

test('one file of configuration serves this machine, SSH and E2B', async () => {
  const { cwd, home } = place()
  const config = { subprocess: { config: { maxSessions: 4, timeoutSeconds: 9 } } }
  const rowFor = async (remote?: string) => (await dumpConfig({ cwd, home, config, remote })).subprocess?.config
  expect([await rowFor(), await rowFor('ssh://host/a'), await rowFor(remote)]).toEqual([
    undefined,
    { args: [], maxSessions: 4 },
    { timeoutSeconds: 9, maxCommands: 32 },
  ])
})

test('a Node that is too old for the SDK is named', () => {
  for (const old of ['20.19.0', '22.9.0', '22.18.1']) expect(nodeProblem(old)).toContain(`this is Node ${old}`)
  expect(['22.19.0', '24.1.0', '100.0.0'].map((version) => nodeProblem(version))).toEqual(Array(3).fill(undefined))
})

describe.skipIf(e2bProblem)(`an E2B sandbox ${e2bProblem ?? ''}`, () => {
  test('is paused on exit, found again by resume, fork and undo, and deleted with its last session', async () => {
    const { e2b, here, begin, fileIn } = await cloud()
    const dsh = await begin()
    await dsh.run(write('a.txt', 'one'))
    await dsh.close()
    expect(e2b.states()).toEqual(['paused'])
    const { session: fork } = await here.json(['fork', dsh.id])
    expect(await here.json(['run', '-', '--resume', fork], { input: read('a.txt') })).toMatchObject({ value: 'one' })
    expect(await here.json(['undo', dsh.id])).toMatchObject({ removed: ['a.txt'] })
    expect([fileIn(0, 'a.txt'), e2b.states()]).toEqual(['', ['paused']])
    expect((await here.dsh(['sessions'])).stdout).toContain(`sandbox ${e2b.machines[0]?.id}`)
    await here.json(['sessions', '--delete', dsh.id])
    expect(e2b.states()).toEqual(['paused'])
    await here.json(['sessions', '--delete', fork])
    expect([e2b.states(), here.tree()]).toEqual([['gone'], {}])
  })

  test('belongs to one session and its subagents, also when several start at once', async () => {
    const { e2b, begin, resume } = await cloud()
    const script = [{ code: read('name') }, 'done']
    const all = await Promise.all([begin({ script }), begin(), begin({ remote: 'e2b://team%2Fshop:v2/~' })])
    await Promise.all(all.map((dsh) => dsh.run(write('name', `of ${dsh.id}`))))
    const [first] = all
    expect((await first.run(`await tools.subagent({ prompt: 'Read it.' })`)).error).toBeUndefined()
    expect(JSON.stringify(first.requests.at(-1))).toContain(`of ${first.id}`)
    await Promise.all(all.map((dsh) => dsh.close()))
    expect(e2b.states()).toEqual(['paused', 'paused', 'paused'])
    for (const { id } of all) expect((await (await resume(id)).run(read('name'))).value).toBe(`of ${id}`)
    const other = (await begin()).harness.service('sessions')
    expect(other.list().filter(({ header }) => header.remoteId === first.harness.environment.remoteId)).toHaveLength(2)
    const child = other.list().find(({ header }) => header.parent)
    expect(() => other.open(String(child?.header.id))).toThrow('Go on with it there')
  })

  test('is given to each task of a batch', async () => {
    const { e2b, here, fileIn } = await cloud()
    const tasks = ['one', 'two'].map((name) => ({ name, workspace: remote, program: write('name', name) }))
    here.write('batch.yaml', JSON.stringify({ check: 'test -f name', tasks }))
    const { code, stderr } = await here.dsh(['batch', 'batch.yaml', '--mode', 'full-access'])
    expect(code, stderr).toBe(0)
    expect([fileIn(0, 'name'), fileIn(1, 'name')].sort()).toEqual(['one', 'two'])
    expect(e2b.states()).toEqual(['paused', 'paused'])
  })

  test('runs on while a fork still works in it', async () => {
    const { e2b, begin, resume } = await cloud()
    const dsh = await begin()
    await dsh.run(write('a.txt', 'shared'))
    const fork = await resume(dsh.controller.fork())
    expect((await dsh.run(read('a.txt'))).value).toBe('shared')
    await dsh.close()
    expect([(await fork.run(read('a.txt'))).value, e2b.states()]).toEqual(['shared', ['running']])
    await fork.close()
    expect(e2b.states()).toEqual(['paused'])
  })

  test('is kept alive past its time-out and a change of configuration, until E2B falls silent', async () => {
    const { e2b, here, connect } = await cloud({ timeoutSeconds: 2 })
    const warnings: string[] = []
    const { service } = await connect(remote, (message) => warnings.push(message))
    here.write('../home/config.yaml', JSON.stringify({ subprocess: { config: { maxCommands: 3 } } }))
    await service('rows').refresh()
    await delay(2300)
    expect([(await service('fs').stat('/'))?.kind, e2b.states()]).toEqual(['folder', ['running']])
    expect(warnings).toEqual(['The change to row subprocess applies when dsh next starts.'])
    // It does not even end the streams.
    const machine = e2b.machines[0]
    if (machine) machine.dropStreams = () => {}
    e2b.faults.set(/timeout|SendInput/, 0)
    await expect(service('fs').read('/a')).rejects.toMatchObject({ code: 'remote-lost' })
    expect(warnings.at(-1)).toContain('has stopped')
    await expect.poll(e2b.states).toEqual(['paused'])
  })

  test.each(['SIGINT', 'SIGTERM'] as const)('is paused after %s, with no command left in it', async (name) => {
    const { e2b, startSleeper } = await cloud()
    const { child, done, pid } = await startSleeper()
    child.kill(name)
    await done
    expect([e2b.states(), isAlive(pid)]).toEqual([['paused'], false])
  })

  test('is not left running by a signal that comes while dsh is starting', async () => {
    const { e2b, here } = await cloud()
    e2b.faults.set(/List/, 0)
    const { child, done } = here.start(['run', '-', '--remote', remote], { input: 'return 1' })
    await expect.poll(() => e2b.received.sandbox).toHaveLength(1)
    child.kill('SIGINT')
    await done
    expect([child.signalCode, e2b.states()]).toEqual(['SIGINT', ['gone']])
  })

  test('pauses by itself after SIGKILL, and a resume stops what was left running', async () => {
    const { e2b, here, startSleeper, resume } = await cloud()
    const { child, done, pid } = await startSleeper()
    child.kill('SIGKILL')
    await done
    expect(e2b.received.api[0]).toContain('"timeout":60,')
    // The minute runs out.
    e2b.machines[0]?.runFor(0)
    await expect.poll(e2b.states).toEqual(['paused'])
    expect(isAlive(pid)).toBe(true)
    const [log = ''] = fs.readdirSync(join(here.home, 'sessions'))
    const dsh = await resume(log.replace('.jsonl', ''))
    await expect.poll(() => isAlive(pid)).toBe(false)
    expect((await dsh.run(read('a.txt'))).value).toBe('kept')
  })

  test('that is gone is reported, and no other takes its place', async () => {
    const { e2b, here, begin, resume } = await cloud()
    const dsh = await begin()
    await dsh.run('return 1')
    e2b.machines[0]?.kill()
    expect((await dsh.run(read('a.txt'))).error?.message).toContain('was lost')
    await dsh.close()
    await expect(resume(dsh.id)).rejects.toMatchObject({
      code: 'remote-gone',
      message: expect.stringContaining('is gone'),
    })
    const file = join(here.home, 'sessions', `${dsh.id}.jsonl`)
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(/,"remoteId":"\w+"(.*),"sum":"\w+"/, '$1'))
    await expect(resume(dsh.id)).rejects.toThrow('its log names no sandbox')
    expect(e2b.states()).toEqual(['gone'])
  })

  test('that no log needs is deleted: at once, or by the next dsh', async () => {
    const { e2b, begin } = await cloud()
    await (await begin()).close()
    const dry = await begin({ dryRun: true })
    await dry.run(write('a.txt', 'pending'))
    await dry.close()
    expect(e2b.states()).toEqual(['gone', 'gone'])
    e2b.faults.set(/^DELETE/, 500)
    const unused = await begin()
    await unused.close()
    expect(unused.warnings).toEqual([expect.stringContaining(`${e2b.machines[2]?.id}, but it is still there`)])
    e2b.faults.clear()
    await begin()
    await begin()
    expect(e2b.states()).toEqual(['gone', 'gone', 'gone', 'running', 'running'])
  })

  test('that cannot be paused is reported', async () => {
    const { e2b, begin } = await cloud()
    const dsh = await begin()
    await dsh.run('return 1')
    e2b.faults.set(/pause/, 500)
    await dsh.close()
    expect(dsh.warnings).toEqual([expect.stringMatching(/Cannot pause.*pauses by itself within 60 seconds/)])
  })

  test.each(['Start', 'SendInput'])('counts as lost when a request to %s fails', async (call) => {
    const { e2b, connect } = await cloud()
    const harness = await connect()
    e2b.faults.set(new RegExp(call), 500)
    const { spawn } = harness.service('subprocess')
    const code = call === 'Start' ? 'outcome-unknown' : 'remote-lost'
    await expect(spawn({ argv: ['true'], cwd: '/' })).rejects.toMatchObject({ code })
    await expect(harness.service('fs').stat('/')).rejects.toMatchObject({ code: 'remote-lost' })
  })

  test('is not started by a command that needs no workspace', async () => {
    const { e2b, here, begin } = await cloud()
    const dsh = await begin()
    await dsh.run('return 1')
    await dsh.close()
    const before = e2b.received.api.length
    const commands = [['audit'], ['log'], ['sessions'], ['sdk', '--prompt'], ['mcp', 'list'], ['--dump-config']]
    const ended = await Promise.all(commands.map((words) => here.dsh([...words, '--remote', remote])))
    expect(ended.map(({ code, stderr }) => code === 0 || stderr)).toEqual(commands.map(() => true))
    expect(e2b.received.api).toHaveLength(before)
  })

  test('says what is wrong: the key, the template, the folder, the plan or the network', async () => {
    const { e2b, connect } = await cloud()
    await expect(connect('e2b://none/~')).rejects.toThrow(/from the template none: 404.*Check the template/)
    await expect(connect('e2b://old/~')).rejects.toThrow('is too old')
    await expect(connect('e2b://base/no/such')).rejects.toThrow('Cannot work in e2b://base/no/such')
    expect(e2b.states()).toEqual(['gone', 'gone'])
    e2b.faults.set(/sandboxes/, 429)
    await expect(connect()).rejects.toThrow('Your E2B plan limits')
    e2b.faults.clear()
    vi.stubEnv('E2B_API_KEY', 'a-wrong-key')
    await expect(connect()).rejects.toThrow('Check E2B_API_KEY')
    vi.stubEnv('E2B_API_KEY', '')
    await expect(connect()).rejects.toMatchObject({
      code: 'key-missing',
      message: expect.stringContaining('Set E2B_API_KEY'),
    })
    vi.stubEnv('E2B_API_KEY', e2b.env.E2B_API_KEY)
    await e2b.stop()
    await expect(connect()).rejects.toThrow(/ECONNREFUSED.*can be reached at 127.0.0.1/)
  })

  test('never gets the key, and neither does the log or the model', async () => {
    const { e2b, here, begin } = await cloud()
    const key = e2b.env.E2B_API_KEY
    vi.stubEnv('E2B_API_KEY', '')
    vi.stubEnv('E2B_DEBUG', 'true')
    fs.writeFileSync(join(here.home, 'credentials.env'), `E2B_API_KEY=${key}`, { mode: 0o600 })
    const code = `const { id } = await tools.terminal_open({})
      const { output } = await tools.terminal_send({ id, text: 'env', waitMs: 20000 })
      return [output, (await tools.bash({ command: 'env' })).stdout]`
    const dsh = await begin({ script: [{ code }, 'done'] })
    await dsh.controller.ask({ text: 'Look around.' })
    const seen = JSON.stringify(dsh.requests)
    expect(seen.split(`E2B_SANDBOX_ID=${e2b.machines[0]?.id}`)).toHaveLength(3)
    await dsh.run(`return '${key}'`)
    await dsh.close()
    const log = fs.readFileSync(join(here.home, 'sessions', `${dsh.id}.jsonl`), 'utf8')
    expect(log).toContain('[dsh-key E2B_API_KEY')
    const bodies = e2b.received.api.map((text) => text.replace(`"x-api-key":"${key}"`, ''))
    for (const text of [seen, log, ...e2b.received.sandbox, ...bodies]) expect(text).not.toContain(key)
    expect(log).not.toContain(e2b.machines[0]?.token)
  })
})
