import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { describeHomeSize } from '../../../app/cli/commands/home-size.ts'
import { open } from '../../support/harness.ts'
import { place } from '../../support/place.ts'

const bash = (command: string) => `await tools.bash(${JSON.stringify({ command })})\n`
const write = (file_path: string, content: string) => `await tools.write(${JSON.stringify({ file_path, content })})\n`
const full = { mode: 'full-access' } as const

test('undos and redos go back and forth, and what force overwrote comes back', async () => {
  const here = place({ a: 'zero' })
  const { controller, run, logged } = await open(here, full)
  await run(write('a', 'one'))
  await run(write('a', 'two') + write('new/b', 'b'))
  here.write('a', Buffer.of(255, 0))
  const edited = here.tree()
  expect(await controller.previewUndo()).toMatchObject({ restored: ['a'], removed: ['new/b'], conflicts: ['a'] })
  expect(await controller.undo({ force: true })).toMatchObject({ overwritten: ['a'] })
  await controller.undo()
  expect(here.read('a')).toBe('zero')
  here.write('a', 'mine')
  await expect(controller.redo()).rejects.toThrow('redo with --force')
  await controller.redo({ force: true })
  await controller.redo()
  expect([here.tree(), await controller.redo()]).toEqual([edited, undefined])
  expect(logged('user/message').at(-1).text).toContain('The user ran redo')
  await controller.undo({ force: true })
  await controller.undo()
  expect(here.read('a')).toBe('mine')
})

test('what was moved goes back, and what may be the only copy stays', async () => {
  const here = place({ '.gitignore': 'data/\n*.log\n', 'data/x': 'x', 'big.log': 'precious' })
  const { controller, run } = await open(here, full)
  await run(bash('mkdir to; mv data to/dataset; gzip big.log') + write('notes', ''))
  const undone = await controller.undo({ force: true })
  expect(Object.keys(here.tree())).toEqual(['.gitignore', 'big.log.gz', 'data', 'data/x'])
  expect(undone.remaining.join('\n')).toMatch(/big\.log\.gz: .*only copy of big\.log/)
})

test('an uncertain change is listed, and a forced undo then reverts it', async () => {
  const here = place({ job: 'old' })
  const { controller, run, agent, logged } = await open(here, full)
  await run(write('earlier', ''))
  await run(write('sure', ''))
  here.write('job', 'new')
  const { call } = logged('file/change').at(-1)
  agent.session.append('file/change', {
    call,
    path: 'job',
    before: { text: 'old' },
    after: { text: 'new' },
    uncertain: 'a job',
  })
  expect(await controller.undo()).toMatchObject({ removed: ['sure'], uncertain: [{ path: 'job', reason: 'a job' }] })
  expect(here.read('job')).toBe('new')
  await controller.undo({ force: true })
  expect([here.read('job'), here.read('earlier')]).toEqual(['old', ''])
})

test.each(['fails', 'is cut off'])('an undo that %s at any step leaves all or nothing', async (how) => {
  const here = place({ '.gitignore': 'data/\n', 'data/x': 'x', a: 'a', 'old/b': 'b' })
  const original = here.tree()
  let dsh = await open(here, full)
  await dsh.run(bash('echo > a; rm -r old') + bash('mv data dataset') + bash('mkdir new; echo > new/c'))
  const changed = here.tree()
  for (let failing = 1; failing <= 6; failing++) {
    const disk = dsh.harness.service('fs')
    let count = 0
    for (const name of ['replace', 'remove', 'move', 'makeFolder']) {
      const real = disk[name]
      // A disk that stays broken also stops the rollback, as a kill does.
      const isBroken = () => (how === 'fails' ? ++count === failing : ++count >= failing)
      disk[name] = (...args) => (isBroken() ? Promise.reject(new Error('No space left')) : real(...args))
    }
    await expect(dsh.controller.undo()).rejects.toThrow('No space left')
    if (how === 'fails') expect(here.tree()).toEqual(changed)
    await dsh.close()
    dsh = await open(here, { ...full, session: dsh.id })
    expect(await dsh.controller.redo()).toBeUndefined()
    expect(here.tree()).toEqual(changed)
  }
  await dsh.controller.undo()
  expect(here.tree()).toEqual(original)
})

test('restoring a file that became a hard link leaves the other name alone', async () => {
  const here = place({ a: 'a', b: 'b' })
  const { controller, run } = await open(here, full)
  await run(bash('ln -f a b'))
  await controller.undo({ force: true })
  expect([here.read('a'), here.read('b')]).toEqual(['a', 'b'])
})

test('edits and reads of a large file store little more than the file, also after a resume', async () => {
  const text = Array.from({ length: 20_000 }, (_, line) => `line ${line} of a large file\n`).join('')
  const here = place({ large: text })
  let session: string | undefined
  for (const line of [100, 9000, 15_000]) {
    const dsh = await open(here, { ...full, session })
    await dsh.run(`await tools.read({ file_path: 'large' })
      await tools.edit({ file_path: 'large', old_string: 'line ${line} ', new_string: 'changed ' })`)
    session = dsh.id
    await dsh.close()
  }
  const folder = join(here.home, 'values', session)
  const bytes = fs.readdirSync(folder).reduce((sum, name) => sum + fs.statSync(join(folder, name)).size, 0)
  expect(bytes).toBeLessThan(1.5 * text.length)
  const { controller } = await open(here, { ...full, session })
  for (let count = 0; count < 3; count++) await controller.undo()
  expect(here.read('large') === text).toBe(true)
})

test('old caches are pruned and old sessions are not, and doctor gives the size', async () => {
  const here = place()
  const first = await open(here, full)
  await first.run(write('a', 'x'.repeat(3_000_000)))
  await first.close()
  const log = join(here.home, 'sessions', `${first.id}.jsonl`)
  const files = [here.write('../home/cache/sdk/old', ''), log, here.write('../home/cache/sdk/new', '')]
  for (const file of files.slice(0, 2)) fs.utimesSync(file, 0, 0)
  await open(here)
  expect(files.map((file) => fs.existsSync(file))).toEqual([false, true, true])
  expect(describeHomeSize(here.home)).toMatch(/^\d+\.\d MB \(sessions [1-9]\.\d MB/)
})
