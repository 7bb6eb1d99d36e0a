import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { open } from '../../support/harness.ts'
import { copyLog, engines, place } from '../../support/place.ts'

const count = `await tools.bash({ command: 'echo x >> n.txt; echo 21' })`

describe.each(engines)('on %s', (engine) => {
  function limited(settings: object) {
    const at = place()
    const patch = [at.write('../patch.yaml', JSON.stringify({ 'code-runtime': { config: settings } }))]
    return open(at, { engine, patch, ownRuntime: true, mode: 'full-access' })
  }

  test('a program that was stopped at a limit leaves what it had', async () => {
    const { run, logged } = await limited({ computeSeconds: 1, memoryMb: 64 })
    expect((await run(`let r\nr = ${count}\nwhile (true) {}\nconst never = 1`)).error?.kind).toBe('timeout')
    expect((await run('return r.stdout')).value).toBe('21\n')
    expect((await run('return never')).error?.kind).toBe('type')
    const loop = `const all = []\nfor (;;) { all.push(${count}); while (all.length === 3) r.stdout.length }`
    expect((await run(loop)).error?.kind).toBe('timeout')
    expect((await run('return [all.length >= 2, r.stdout]')).value).toEqual([true, '21\n'])
    const greedy = 'const small = 5\n{ const heap = []; for (;;) heap.push(new Array(1e6).fill(small)) }'
    expect((await run(greedy)).error?.kind).toBe('memory')
    expect((await run('return small')).value).toBe(5)
    expect(logged('tool/call').filter(({ tool }) => tool === 'bash')).toHaveLength(4)
  })

  test('a cancelled program leaves what it had at its last pause', async () => {
    const { run, ctx } = await limited({})
    const cancel = new AbortController()
    ctx.on('session/event', ({ type }) => void (type === 'program/output' && setTimeout(() => cancel.abort(), 50)))
    const code = `const all = []\nall.push(${count})\nconsole.log('now')\nawait tools.bash({ command: 'sleep 20' })`
    expect((await run(code, cancel.signal)).error?.kind).toBe('aborted')
    expect((await run('return all[0].stdout')).value).toBe('21\n')
  })

  test('a value past the limit is refused with the setting', async () => {
    const { run } = await limited({ maxValueMb: 1 })
    await run(`const big = 'x'.repeat(2e6), small = 1`)
    expect((await run('return big.length')).error?.message).toContain('maxValueMb')
    expect((await run('return small')).value).toBe(1)
  })

  test('variables outlast a kill, and a resumed program still has those that it took', async () => {
    const at = place()
    const flags = ['--engine', engine, '--mode', 'full-access']
    const { session } = await at.json(['run', '-', ...flags], { input: `const r = ${count}` })
    const resume = ['--resume', session, ...flags]
    const input = `const n = Number(r.stdout) * 2\nconsole.log('waiting')\nawait new Promise((go) => setTimeout(go, 1500))\nreturn n`
    const { child, done } = at.start(['run', '-', ...resume], { input })
    const log = join(at.home, 'sessions', `${session}.jsonl`)
    await expect.poll(() => fs.readFileSync(log, 'utf8'), { timeout: 20_000 }).toContain('program/output')
    child.kill('SIGKILL')
    await done
    expect((await at.json(['run', ...resume])).value).toBe(42)
    expect((await at.json(['run', '-', ...resume], { input: 'return [n, r.stdout]' })).value).toEqual([42, '21\n'])
    expect(at.read('n.txt')).toBe('x\n')
    expect((await at.dsh(['replay', session])).code).toBe(0)
  })
})

test('a program whose log has no end leaves what it had reached', async () => {
  const at = place()
  const first = await open(at, { mode: 'full-access' })
  await first.run(`const r = ${count}\nawait tools.glob({ pattern: '*' })\nconst later = 1`)
  await first.close()
  const log = join(at.home, 'sessions', `${first.id}.jsonl`)
  const text = fs.readFileSync(log, 'utf8')
  fs.writeFileSync(log, text.slice(0, text.lastIndexOf('\n', text.lastIndexOf('"program/wake"')) + 1))
  const { run } = await open(at, { session: first.id })
  expect((await run('return [r.stdout, typeof later]')).value).toEqual(['21\n', 'undefined'])
})

test('a log from before variables lasted has none, and gains them', async () => {
  const at = place()
  const { run } = await open(at, { session: copyLog(at, 'v1') })
  expect((await run('return earlier')).error?.kind).toBe('type')
  await run('const earlier = 1')
  expect((await run('return earlier')).value).toBe(1)
})
