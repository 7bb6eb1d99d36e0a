import { expect, test } from 'vitest'
import { pdfWith } from '../support/pdf.ts'
import { place } from '../support/place.ts'
import { guarded } from '../support/policy.ts'

test('a file in another encoding is edited once that is named, and undone to its bytes', async () => {
  const wide = Buffer.from('\uFEFFcafé\r\n', 'utf16le')
  const here = place({ 'a.php': Buffer.from('café\n', 'latin1'), 'b.txt': wide })
  const { value, controller } = await guarded(here)
  await expect(value('read', { file_path: 'a.php' })).rejects.toThrow(/a\.php is not UTF-8.*encoding/)
  await expect(value('read', { file_path: 'a.php', encoding: 'latin-x' })).rejects.toThrow('no encoding "latin-x"')
  await expect(value('read', { file_path: 'a.php', encoding: 'ascii' })).rejects.toThrow('not ascii text')
  const edit = (file_path, new_string, encoding) =>
    value('edit', { file_path, old_string: 'café', new_string, encoding })
  await expect(edit('a.php', '茶', 'latin1')).rejects.toThrow('latin1 cannot store "茶"')
  await edit('a.php', 'thé', 'latin1')
  expect(here.read('a.php', 'latin1')).toBe('thé\n')

  const { content } = await value('read', { file_path: 'a.php', encoding: 'latin1' })
  await value('write', { file_path: 'a.php', content, encoding: 'utf-8' })
  expect(here.read('a.php')).toBe('thé\n')

  await edit('b.txt', '茶', 'utf-16le')
  expect(here.read('b.txt', 'utf16le')).toBe('\uFEFF茶\r\n')
  await controller.undo()
  expect(here.read('b.txt', 'hex')).toBe(wide.toString('hex'))
})

test('a PDF gives its text by page, and a broken one an error', async () => {
  const { value } = await guarded(place({ 'a.pdf': pdfWith('marmot', 'wombat'), 'b.pdf': '%PDF-1.4\nbroken' }))
  expect((await value('read', { file_path: 'a.pdf' })).content).toBe('[Page 1 of 2]\nmarmot\n[Page 2 of 2]\nwombat\n')
  await expect(value('read', { file_path: 'b.pdf' })).rejects.toThrow('b.pdf is a PDF that cannot be read')
})

test('a write that changes line endings or breaks a format gets a note, and no other does', async () => {
  const cases = [
    ['a.bat', 'a\r\nb\r\n', 'a\nc\n', 'were CRLF, and are now LF'],
    ['b.bat', 'a\r\n', 'a\r\nb\n', 'a mix'],
    ['a.json', '\uFEFF{}', '{', 'valid JSON before'],
    ['a.ipynb', '{}', '{"a": "b"c"}', 'valid JSON before'],
    ['a.yml', 'a: 1\n---\nb: !Ref x\n', 'a: 1\n---\nb: [\n', 'valid YAML before'],
    ['tsconfig.json', '{ // a\n}', '{ // b\n}'],
    ['b.yaml', 'a: 1\n', 'a: 2\n---\nb: !Ref x\n'],
  ]
  const { call } = await guarded(place(Object.fromEntries(cases)))
  for (const [file_path, , content, note] of cases)
    expect((await call('write', { file_path, content })).notes).toEqual(note && [expect.stringContaining(note)])
})

test('a missing file suggests the name that looks the same', async () => {
  const { value } = await guarded(place({ 'Docs/cafe\u0301.md': '', 'Shot 1\u202fPM.png': '', 'src/index.ts': '' }))
  const read = (file_path) => expect(value('read', { file_path })).rejects
  await read('docs/café.md').toThrow('"Docs/cafe\\u0301.md"')
  await read('Shot 1 PM.png').toThrow('"Shot 1\\u202fPM.png"')
  await read('src/index.js').toThrow('Did you mean src/index.ts?')
  await read('nothing.txt').toThrow(/^No such file: nothing\.txt$/)
})
