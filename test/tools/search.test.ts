import { expect, test } from 'vitest'
import { place } from '../support/place.ts'
import { guarded } from '../support/policy.ts'

const files = {
  '.gitignore': 'built\n',
  '.git/HEAD': 'hit',
  '.hidden.ts': 'hit',
  'built/a.ts': 'hit',
  'src/é b.ts': '\uFEFFhit\r\nmiss\r\nHIT(\r\n',
  'src/a.js': '--hit\n',
  '../outside/a.ts': 'hit',
  away: { symlink: '../outside' },
}

test('glob is sorted, includes dotfiles, and leaves out ignored files, .git and what links lead to', async () => {
  const { value } = await guarded(place(files))
  expect((await value('glob', { pattern: '**' })).paths).toEqual(['.gitignore', '.hidden.ts', 'src/a.js', 'src/é b.ts'])
  expect((await value('glob', { pattern: '*.{js,md}', path: 'src' })).paths).toEqual(['src/a.js'])
})

test('grep treats CRLF and a byte-order mark as clean text, and a pattern as data', async () => {
  const { value } = await guarded(place(files))
  const grep = async (args: object) =>
    (await value('grep', args)).matches.map((match: object) => Object.values(match).join(':'))
  expect(await grep({ pattern: '^hit$' })).toEqual(['.hidden.ts:1:hit', 'src/é b.ts:1:hit'])
  expect(await grep({ pattern: 'hit(', literal: true, ignore_case: true })).toEqual(['src/é b.ts:3:HIT('])
  expect(await grep({ pattern: '--hit', include: '*.js' })).toEqual(['src/a.js:1:--hit'])
  await expect(grep({ pattern: 'hit(' })).rejects.toThrow('literal: true')
  await expect(grep({ pattern: 'hit', path: 'nowhere' })).rejects.toThrow('No such file or folder: nowhere')
})
