import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { chatServer } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'

const full = ['--mode', 'full-access']
const code = `await tools.bash({ command: 'echo once >> ledger' })
  const cut = await tools.bash({ command: 'touch started; sleep 60' }).catch((error) => error.code)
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
  const cli = join(import.meta.dirname, '../../../dist/cli.js')
  const run = (redirect) =>
    spawnSync('bash', ['--norc', '-o', 'pipefail', '-c', `"$0" "$1" --help ${redirect}`, process.execPath, cli], {
      cwd,
      env,
      encoding: 'utf8',
    })
  expect(run('> /dev/full')).toMatchObject({ status: 1, stderr: expect.stringContaining('could not be written') })
  expect(run('| true')).toMatchObject({ status: 0, stderr: '' })
})
