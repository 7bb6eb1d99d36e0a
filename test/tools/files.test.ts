import { execFileSync } from 'node:child_process'
import { chmodSync, linkSync, openSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { place } from '../support/place.ts'
import { guarded } from '../support/policy.ts'

test.each([
  ['\uFEFFone\r\ntwo\r\nend\n', 'one\ntwo', '1\n2', '\uFEFF1\r\n2\r\nend\n'],
  ['one\ntwo\n', 'one\r\ntwo', '1\r\n2', '1\n2\n'],
  ['a\r\nb\nc\r\n', 'b', 'x\ny', 'a\r\nx\ny\nc\r\n'],
  ['a\r\nb\r\n', 'b\n', '', 'a\r\n'],
  ['a X b', 'X', "$$ $& $'", "a $$ $& $' b"],
])('edit of %j keeps every other byte', async (before, old_string, new_string, after) => {
  const here = place({ 'é 1': before, 'é 2': before })
  const { value } = await guarded(here)
  await value('edit', { file_path: 'é 1', old_string, new_string })
  await value('edit', { file_path: 'é 2', old_string, new_string, replace_all: true })
  expect([here.read('é 1'), here.read('é 2')]).toEqual([after, after])
})

test('an edit with no match shows the nearest text', async () => {
  const { value } = await guarded(place({ f: 'let a\n\tconst total = 1\nend\n' }))
  await expect(value('edit', { file_path: 'f', old_string: 'const totl = 1', new_string: '' })).rejects.toThrow(
    'line 2:\n\tconst total = 1',
  )
})

test('parallel edits through two names of one file both land', async () => {
  const here = place({ f: 'p q', link: { symlink: 'f' } })
  const { value } = await guarded(here)
  await Promise.all([
    value('edit', { file_path: 'f', old_string: 'p', new_string: 'P' }),
    value('edit', { file_path: 'link', old_string: 'q', new_string: 'Q' }),
  ])
  expect(here.read('f')).toBe('P Q')
})

test('a write swaps the file whole, and keeps its mode and links', async () => {
  const here = place({ run: 'old', link: { symlink: 'run' }, dangling: { symlink: 'made' }, one: 'old' })
  chmodSync(`${here.cwd}/run`, 0o751)
  linkSync(`${here.cwd}/one`, `${here.cwd}/two`)
  const reader = openSync(`${here.cwd}/run`, 'r')
  const { value } = await guarded(here)
  for (const file_path of ['link', 'dangling', 'one']) await value('write', { file_path, content: 'new' })
  const fresh = expect.stringMatching(/ new$/)
  expect(here.tree()).toEqual({
    run: '100751 new',
    link: 'link run',
    dangling: 'link made',
    made: fresh,
    one: fresh,
    two: fresh,
  })
  expect(readFileSync(reader, 'utf8')).toBe('old')
})

test('read drops a byte-order mark, and writing the text back keeps it', async () => {
  const here = place({ f: '\uFEFFa\r\nb\r\nc' })
  const { value } = await guarded(here)
  expect(await value('read', { file_path: 'f' })).toEqual({ path: 'f', content: 'a\r\nb\r\nc', totalLines: 3 })
  expect((await value('read', { file_path: 'f', offset: 2, limit: 1 })).content).toBe('b\r\n')
  await value('write', { file_path: 'f', content: 'd' })
  expect(here.read('f')).toBe('\uFEFFd')
})

test('what is not a text file gets a clear error and is left alone', async () => {
  const here = place({ latin: Buffer.from('caf\xe9', 'latin1'), 'dir/a': '', loop: { symlink: 'loop' } })
  execFileSync('mkfifo', [`${here.cwd}/pipe`])
  const before = here.tree()
  const { value } = await guarded(here)
  for (const [file_path, why] of Object.entries({
    latin: 'not UTF-8',
    dir: 'folder',
    pipe: 'device',
    loop: 'loop of links',
  })) {
    await expect(value('read', { file_path })).rejects.toThrow(why)
    await expect(value('write', { file_path, content: '' })).rejects.toThrow(why)
    await expect(value('edit', { file_path, old_string: 'c', new_string: '' })).rejects.toThrow(why)
  }
  expect(here.tree()).toEqual(before)
})

test('overwriting a file that changed since it was read fails until it is read again, after a restart too', async () => {
  const here = place({ f: 'one' })
  const first = await guarded(here)
  await first.value('read', { file_path: 'f' })
  await first.value('write', { file_path: 'f', content: 'two' })
  await first.close()
  here.write('f', 'two, and more')
  const { value } = await guarded(here, { session: first.id })
  await value('edit', { file_path: 'f', old_string: 'two', new_string: '2' })
  await expect(value('write', { file_path: 'f', content: 'mine' })).rejects.toThrow('changed on disk')
  expect((await value('read', { file_path: 'f' })).content).toBe('2, and more')
  await value('write', { file_path: 'f', content: 'mine' })
  expect(here.read('f')).toBe('mine')
})
