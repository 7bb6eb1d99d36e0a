import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { CallTree } from '../../../base/call-tree.ts'
import { allOf } from '../../../base/events.ts'
import { chatServer } from '../../support/chat-server.ts'
import { open } from '../../support/harness.ts'
import { cli, type Place, place } from '../../support/place.ts'

const never = new AbortController().signal
const full = ['--mode', 'full-access']
const lines = (here: Place, name: string) => here.read(name)?.split('\n').filter(Boolean) ?? []

function logOf({ home }: Place) {
  const [name = ''] = fs.readdirSync(join(home, 'sessions'))
  const file = join(home, 'sessions', name)
  return { file, id: name.replace('.jsonl', ''), text: fs.readFileSync(file, 'utf8') }
}

test('25 kills of a program with 200 effects repeat none and lose none', { timeout: 180_000 }, async () => {
  const here = place({ edits: 'END' })
  const code = `const unknown: number[] = []
    for (let n = 0; n < 200; n++) {
      if (n % 2) await tools.edit({ file_path: 'edits', old_string: 'END', new_string: n + '\\nEND' })
      else await tools.bash({ command: 'echo ' + n + ' >> shell' }).catch((error) => {
        if (!error.message.includes('outcome unknown')) throw error
        unknown.push(n)
      })
    }
    await tools.bash({ command: 'until test -e ../go; do sleep 0.05; done' }).catch(() => {})
    return unknown`
  let seed = 5
  const random = (below: number) => {
    seed = (seed * 48_271) % 2_147_483_647
    return seed % below
  }
  // Snapshots would take most of the time, and undo.test.ts crashes in one.
  const flags = [...full, '--json', '--patch', here.write('../patch.yaml', 'snapshots: { disabled: true }')]
  const effects = () => lines(here, 'edits').length - 1 + lines(here, 'shell').length
  for (let kill = 0; kill < 25; kill++) {
    const { child, done } = here.start(['run', kill === 0 ? '-' : '--resume', ...flags], { input: code })
    const target = Math.min(200, Math.max(effects() + 1, kill * 7 + random(7)))
    await expect.poll(() => child.exitCode !== null || effects() >= target, { interval: 5 }).toBe(true)
    child.kill('SIGKILL')
    expect(await done).toMatchObject({ code: null })
  }
  here.write('../go', '')
  const { ok, value: unknown, session } = await here.json(['run', '--resume', ...flags])
  expect(ok).toBe(true)
  const all = Array.from({ length: 200 }, (_, n) => n)
  expect(lines(here, 'edits')).toEqual([...all.filter((n) => n % 2).map(String), 'END'])
  const ran = lines(here, 'shell').map(Number)
  expect(new Set(ran).size).toBe(ran.length)
  expect(new Set([...ran, ...unknown])).toEqual(new Set(all.filter((n) => n % 2 === 0)))
  const { agent, harness } = await open(here, { session })
  const [program] = new CallTree(agent.session.read()).roots
  expect(program?.children.slice(0, -1).map(({ result }) => result?.data.status)).toEqual(
    all.map((n) => (unknown.includes(n) ? 'unknown' : 'ok')),
  )
  expect(program && (await harness.service('programs').replay(program, never))).toEqual({ status: 'same' })
})

test('from every line at which a log can end, a program finishes and no call that started runs again', async () => {
  const here = place({ a: 'text' })
  let sent: number[] = []
  const input = z.object({ n: z.number() })
  const tools = [{ name: 'send', description: '', input, run: ({ n }: { n: number }) => sent.push(n) }]
  const first = await open(here, { tools, mode: 'full-access' })
  await first.run(`store.set('count', Number(store.get('count') ?? 0) + 1)
    console.log('once')
    await Promise.allSettled([tools.send({ n: 0 }), tools.send({ n: 1 }), new Promise((done) => setTimeout(done, 1))])
    return [store.get('count'), (await tools.read({ file_path: 'a' })).content]`)
  await first.close()
  const { file, id, text } = logOf(here)
  const whole = text.trimEnd().split('\n')
  for (let kept = 2; kept < whole.length; kept++) {
    fs.writeFileSync(file, `${whole.slice(0, kept).join('\n')}\n${whole[kept]?.slice(0, 20)}`)
    const { harness, agent, close } = await open(here, { tools, mode: 'full-access', session: id })
    const started = allOf(agent.session.read(), 'tool/start').filter(({ data }) => data.effects === 'other').length
    sent = []
    const resumed = await harness.service('programs').resume(agent, never)
    expect(resumed?.outcome).toMatchObject({ value: [1, 'text'], logs: ['once'] })
    expect(sent).toEqual([0, 1].slice(started))
    await close()
  }
})

test.each([
  ['made', 'ab', 'ab', 1],
  ['not made', 'a', 'ab', 1],
  ['overwritten', 'other', 'other', 'outcome-unknown'],
])('an edit without a result is settled by its file: %s', async (_, found, final, value) => {
  const here = place({ f: 'a' })
  const first = await open(here)
  const edit = `tools.edit({ file_path: 'f', old_string: 'a', new_string: 'ab' })`
  await first.run(`return ${edit}.then((done) => done.replacements, (error) => error.code)`)
  await first.close()
  const { file, id, text } = logOf(here)
  fs.writeFileSync(file, text.slice(0, text.indexOf('\n', text.indexOf('file/change')) + 1))
  here.write('f', found)
  const { harness, agent } = await open(here, { session: id })
  const resumed = await harness.service('programs').resume(agent, never)
  expect([resumed?.outcome.value, here.read('f')]).toEqual([value, final])
})

test('a person can have a call with an unknown outcome run again', async () => {
  const here = place()
  const first = await open(here, { mode: 'full-access' })
  await first.run(`await tools.bash({ command: 'echo ran >> f' })`)
  await first.close()
  const { file, id, text } = logOf(here)
  fs.writeFileSync(file, text.slice(0, text.indexOf('\n', text.indexOf('"effects":"shell"')) + 1))
  const { harness, agent, ctx } = await open(here, { session: id, mode: 'full-access' })
  ctx.on('approval/ask', async () => ({ kind: 'once' }))
  expect((await harness.service('programs').resume(agent, never))?.outcome.ok).toBe(true)
  expect(lines(here, 'f')).toEqual(['ran', 'ran'])
})

test('a turn that is killed in a program goes on with a valid history, and admits no second writer before', async () => {
  const here = place()
  const code = `await tools.write({ file_path: 'first.txt', content: '1' })
    await tools.bash({ command: 'echo ran >> f; sleep 60' })`
  const { flags, env, requests } = await chatServer([{ code }, 'All done.'])
  const { child, done } = here.start(['do it', ...flags, ...full], { env })
  await expect.poll(() => lines(here, 'f')).toEqual(['ran'])
  const second = await here.dsh(['run', '--resume'])
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('in use by another dsh') })
  child.kill('SIGKILL')
  await done
  fs.appendFileSync(logOf(here).file, '{"seq":')
  expect(await here.dsh(['--resume', ...flags, ...full], { env })).toMatchObject({ code: 0, stdout: 'All done.\n' })
  expect(requests[1]?.messages.slice(-2)).toMatchObject([
    { role: 'assistant', tool_calls: [{ id: 'call_1_0' }] },
    { role: 'tool', tool_call_id: 'call_1_0', content: expect.stringMatching(/outcome unknown.*first\.txt/s) },
  ])
  expect(lines(here, 'f')).toEqual(['ran'])
  expect(await here.json(['undo'])).toMatchObject({ removed: ['first.txt', 'f'] })
})

test('a log that cannot grow stops the program before an unlogged effect, and it resumes once there is room', async () => {
  const here = place()
  const input = `for (let n = 0; n < 60; n++) await tools.write({ file_path: 'f' + n, content: 'x'.repeat(900) }).catch(() => {})`
  const limited = ['-c', 'ulimit -f 40; exec "$@"', 'bash', process.execPath, cli, 'run', '-']
  const { status, stderr } = spawnSync('bash', limited, { cwd: here.cwd, env: here.env(), input, encoding: 'utf8' })
  expect([status, stderr]).toEqual([1, expect.stringContaining('Make room on the disk')])
  const made = Object.keys(here.tree())
  expect(made.length).toBeGreaterThan(0)
  for (const name of made) expect(logOf(here).text).toContain(`"path":"${name}","before":null`)
  expect((await here.json(['run', '--resume'])).ok).toBe(true)
  expect(Object.keys(here.tree())).toHaveLength(60)
})
