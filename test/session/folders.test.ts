import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { open } from '../support/harness.ts'
import { hasSandbox, place } from '../support/place.ts'
import { guarded } from '../support/policy.ts'

test.runIf(hasSandbox)('an added folder is open, guarded, remembered and undone', async () => {
  const here = place({ '../lib/old': 'old', '../lib/.env': 'KEY=1' })
  const lib = join(here.cwd, '../lib')
  const first = await guarded(here, { addDir: [lib] })
  expect(await first.verdict('read', { file_path: '../lib/.env' })).toBe('ask')
  expect(await first.verdict('write', { file_path: '../lib/.mcp.json', content: '' })).toBe('ask')
  const command = 'cd ../lib; cat .env; touch .dsh/x; rm old; mkdir d; echo b >d/b'
  const outcome = await first.run(`await tools.write({ file_path: '../lib/a', content: 'a' })
    return (await tools.bash({ command: '${command}' })).stdout`)
  const names = () => fs.readdirSync(lib).sort()
  expect([outcome.value, names()]).toEqual(['', ['.env', 'a', 'd']])
  await first.close()

  const { controller, verdict } = await guarded(here, { session: first.id })
  await controller.undo()
  expect(names()).toEqual(['.env', 'old'])
  await controller.redo()
  expect(names()).toEqual(['.env', 'a', 'd'])
  expect(await verdict('read', { file_path: '../lib/a' })).toBe('allow')
})

test('configuration adds folders from its own, and bad ones are refused', async () => {
  const here = place({ '../lib/a': 'a' })
  await expect(open(here, { addDir: [join(here.cwd, 'none')] })).rejects.toThrow(/--add-dir names .*none/)
  const { verdict } = await guarded(here, { mode: 'read-only', policy: { addDirs: ['../lib'] } })
  expect(await verdict('read', { file_path: '../lib/a' })).toBe('allow')
  expect(await verdict('write', { file_path: '../lib/a', content: '' })).toBe('deny')
  await expect(open(here, { addDir: [here.home] })).rejects.toThrow('secret or protected')
})

test('a session whose folder was moved says how to go on', async () => {
  const here = place()
  const { run, close, id } = await open(here)
  await run(`await tools.write({ file_path: 'a', content: 'a' })`)
  await close()
  const moved = { ...here, cwd: `${here.cwd}-moved` }
  fs.renameSync(here.cwd, moved.cwd)
  await expect(open(moved, { session: id })).rejects.toThrow(`dsh --resume ${id} --here`)
  await (await open(moved, { session: id, here: true })).controller.undo()
  expect(fs.readdirSync(moved.cwd)).toEqual([])
})
