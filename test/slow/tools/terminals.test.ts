import { expect, test } from 'vitest'
import { hasSandbox, isAlive, place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

async function terminal(here: ReturnType<typeof place>, options: Parameters<typeof guarded>[1]) {
  const dsh = await guarded(here, options)
  const { id } = await dsh.value('terminal_open', {})
  const send = (text: string, waitMs = 20_000) => dsh.value('terminal_send', { id, text, waitMs })
  async function until(text: string, wanted: string) {
    let seen = (await send(text, 0)).output
    while (!seen.includes(wanted)) seen += (await dsh.value('terminal_read', { id, waitMs: 100 })).output
    return seen
  }
  return { ...dsh, id, send, until }
}

test('a terminal keeps its state, gives plain text, takes Ctrl-C, and ends its jobs', async () => {
  const { send, until, value, bash, id, agent } = await terminal(place({ 'é b/x': '' }), { mode: 'full-access' })
  await send('cd "é b"; N=4')
  expect((await send('test -t 0 && echo "$((N + 1)) $(basename "$PWD")"\n')).output).toContain('\n5 é b\n')
  const drawn = await send(String.raw`printf '\e]0;a title\a1%%\r\e[31mred\e[0m\a\n'`)
  expect(drawn.output).toMatch(/'\nred\ndsh\$ $/)
  await until('sh -c "echo go$N; exec sleep 100"', 'go4')
  await send('\x03')
  expect((await send('echo "status $?"')).output).toContain('status 130')
  const job = Number(/job (\d+)/.exec((await send('sleep 100 & echo "job $!"')).output)?.[1])
  expect(isAlive(job)).toBe(true)

  const second = await value('terminal_open', {})
  const listing = await value('terminal_send', { ...second, text: 'ls -l /dev/fd/; exit 3', waitMs: 20_000 })
  expect(listing).toMatchObject({ running: false, exitCode: 3 })
  expect(listing.output + (await bash('ls -l /dev/fd/')).stdout).not.toContain('ptmx')

  await send('sleep 100', 0)
  // More than the terminal holds while nothing reads it.
  for (let count = 0; count < 8; count++) await send('# filler\n'.repeat(1700), 0)
  agent.mode = 'workspace-write'
  await expect(send('true')).rejects.toThrow(/opened in mode full-access|unconfined/)
  expect(await value('terminal_close', { id })).toMatchObject({ running: false })
  await expect.poll(() => isAlive(job)).toBe(false)
  await expect(send('\x03')).rejects.toThrow('has ended')
})

test.runIf(hasSandbox)('a terminal is confined, and what is typed is judged', async () => {
  const here = place({ '.env': 'TOKEN=hush', kept: 'x' })
  const { send, until } = await terminal(here, { policy: { deny: [{ command: 'rm' }] } })
  expect((await send('cat .env; echo made > new; echo no > ../outside')).output).not.toContain('hush')
  expect([here.read('new'), here.read('../outside')]).toEqual(['made\n', null])
  await until('sh -c "echo go$((1 + 1)); exec sleep 100"', 'go2')
  expect(await send('\x03')).toMatchObject({ running: true })
  await expect(send('true\nrm kept')).rejects.toThrow('forbids')
  await expect(send('rx\x7fm kept')).rejects.toThrow('control character')
  await expect(send('r\\')).rejects.toThrow('backslash')
  await expect(send(`echo ${'x'.repeat(5000)}`)).rejects.toThrow('bytes in a line')
  await until("echo '", 'dsh> ')
  await expect(send("'; rm kept; echo '")).rejects.toThrow('unfinished')
  expect(here.read('kept')).toBe('x')
})

test('without a sandbox each text asks', async () => {
  const here = place({ '../home/off.yaml': 'sandbox: { disabled: true }' })
  const { send, questions } = await terminal(here, { patch: [`${here.home}/off.yaml`], answers: [{ kind: 'once' }] })
  await expect(send('touch made')).rejects.toThrow('unconfined')
  expect([questions.length, here.read('made')]).toEqual([2, null])
})

test('a terminal and its jobs die with dsh', async () => {
  const here = place({
    'p.ts': `const { id } = await tools.terminal_open({})
      await tools.terminal_send({ id, text: 'sleep 100 & echo $$ $! > pids; sleep 100', waitMs: 60000 })`,
  })
  const { child } = here.start(['run', 'p.ts', '--mode', 'full-access'])
  await expect.poll(() => here.read('pids') ?? '', { timeout: 30_000 }).toMatch(/\d \d+\n/)
  child.kill('SIGKILL')
  await expect.poll(() => here.read('pids')?.split(' ').map(Number).filter(isAlive), { timeout: 10_000 }).toEqual([])
})
