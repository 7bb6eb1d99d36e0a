import { execFileSync, spawn, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { spawn as spawnInTerminal } from '@lydell/node-pty'
import { expect, onTestFinished, test } from 'vitest'
import { chatServer } from '../../support/chat-server.ts'
import { cli, isAlive, place } from '../../support/place.ts'

const full = ['--mode', 'full-access']
const code = `await tools.bash({ command: 'echo once >> ledger' })
  const cut = await tools.bash({ command: 'echo $$ > pid; touch started; sleep 60' }).catch((error) => error.code)
  await tools.write({ file_path: 'end', content: String(cut) })`

async function stopHalfway(here, args, how, options) {
  const { child, done } = here.start([...args, ...full], options)
  await expect.poll(() => here.read('started'), { timeout: 30_000 }).toBe('')
  if (how !== 'runner') child.kill(how)
  else {
    const runners = execFileSync('pgrep', ['-P', String(child.pid), '-f', 'runner.js'], { encoding: 'utf8' })
    for (const pid of runners.trim().split('\n')) process.kill(Number(pid), 'SIGKILL')
  }
  expect((await done).code).toBe(how === 'runner' ? 1 : 130)
}

test.each(['SIGTERM', 'SIGHUP', 'runner', 'SIGINT'])('only Ctrl-C ends a program for good: %s', async (how) => {
  const here = place()
  await stopHalfway(here, ['run', '-'], how, { input: code })
  await here.dsh(['run', '--resume', ...full])
  expect([here.read('ledger'), here.read('end')]).toEqual(['once\n', how === 'SIGINT' ? null : 'outcome-unknown'])
})

test.each(['SIGTERM', 'runner'])('a turn goes on inside its program after: %s', async (how) => {
  const here = place()
  const { flags, env } = await chatServer([{ code }, 'All done.'])
  await stopHalfway(here, ['Go.', ...flags], how, { env })
  expect(await here.dsh(['--resume', ...flags, ...full], { env })).toMatchObject({ code: 0, stdout: 'All done.\n' })
  expect([here.read('ledger'), here.read('end')]).toEqual(['once\n', 'outcome-unknown'])
})

const frontEnds = {
  terminal(here, { flags, env }) {
    const pty = spawnInTerminal(process.execPath, [cli, ...flags, ...full], { cwd: here.cwd, env: here.env(env) })
    onTestFinished(() => pty.kill('SIGKILL'))
    const drawn = pty.onData((text) => {
      if (!text.includes('full-access')) return
      drawn.dispose()
      pty.write('Go.\r')
    })
    return { child: pty, done: new Promise((exited) => pty.onExit(exited)) }
  },
  async web(here, { flags, env }) {
    const started = here.start(['web', '--port', '0', '--no-open', ...flags, ...full], { env })
    await expect.poll(() => started.output.stdout, { timeout: 30_000 }).toContain('token=')
    const url = new URL(started.output.stdout.trim())
    const post = (path, body) => fetch(new URL(path + url.search, url), { method: 'POST', body: JSON.stringify(body) })
    const { id } = await (await post('/api/sessions', {})).json()
    await post(`/api/sessions/${id}/messages`, { text: 'Go.' })
    return started
  },
  mcp(here) {
    const child = spawn(process.execPath, [cli, 'mcp', 'serve', ...full], { cwd: here.cwd, env: here.env() })
    onTestFinished(() => void child.kill('SIGKILL'))
    const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
    const clientInfo = { name: 'test', version: '1' }
    send({ id: 1, method: 'initialize', params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo } })
    send({ method: 'notifications/initialized' })
    send({ id: 2, method: 'tools/call', params: { name: 'run_code', arguments: { code } } })
    return { child, done: new Promise((exited) => child.on('exit', exited)) }
  },
}

test.each(Object.keys(frontEnds))('%s: SIGHUP stops the command, and leaves the program resumable', async (name) => {
  const here = place()
  const model = await chatServer([{ code }, 'All done.'])
  const { child, done } = await frontEnds[name](here, model)
  await expect.poll(() => here.read('started'), { timeout: 30_000 }).toBe('')
  child.kill('SIGHUP')
  await done
  await expect.poll(() => isAlive(Number(here.read('pid')))).toBe(false)
  expect(await here.dsh(['--resume', ...model.flags, ...full], { env: model.env })).toMatchObject({ code: 0 })
  expect([here.read('ledger'), here.read('end')]).toEqual(['once\n', 'outcome-unknown'])
})

test('a resume that lacks a tool or meets a limit can be tried again, and starts no other program', async () => {
  const tool = `import { defineTool, z } from 'dsh-code'
    export default defineTool({ name: 'mine', description: 'Mine.', input: z.object({}), output: z.number(), run: () => 7 })`
  const here = place({ '../home/tools/mine.ts': tool })
  const input = `${code}\nconst n = await tools.mine({})\nawait new Promise((go) => setTimeout(go, 2000))\nreturn n`
  await stopHalfway(here, ['run', '-'], 'SIGTERM', { input })
  fs.rmSync(join(here.home, 'tools/mine.ts'))
  const lacking = await here.json(['run', '-', '--resume', ...full], { input: 'return 1' })
  expect(lacking.error.message).toContain('needs the tool mine')
  here.write('../home/tools/mine.ts', tool)
  expect((await here.json(['run', '--resume', '--timeout', '1', ...full])).error.message).toContain('more than 1 s')
  expect(await here.json(['run', '--resume', ...full])).toMatchObject({ ok: true, value: 7 })
  expect(here.read('ledger')).toBe('once\n')
})

test.runIf(process.platform === 'linux')('output that cannot be written is an error, and a closed pipe is not', () => {
  const { cwd, env } = place()
  const run = (redirect) =>
    spawnSync('bash', ['--norc', '-o', 'pipefail', '-c', `"$0" "$1" --help ${redirect}`, process.execPath, cli], {
      cwd,
      env: env(),
      encoding: 'utf8',
    })
  expect(run('> /dev/full')).toMatchObject({ status: 1, stderr: expect.stringContaining('could not be written') })
  expect(run('| true')).toMatchObject({ status: 0, stderr: '' })
})
