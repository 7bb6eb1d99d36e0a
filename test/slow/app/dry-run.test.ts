import { expect, test } from 'vitest'
import { open } from '../../support/harness.ts'
import { place } from '../../support/place.ts'

test('read, glob and grep see pending writes, and the shell is denied even with full access', async () => {
  const here = place({ '.gitignore': '*.log\n', 'a.txt': 'old word\n', 'src/b.txt': 'word\n' })
  const original = here.tree()
  const { value, error } = await (await open(here, { dryRun: true, mode: 'full-access' })).run(`
    await tools.edit({ file_path: 'a.txt', old_string: 'old word', new_string: 'new' })
    await tools.write({ file_path: 'new/é c.txt', content: 'word' })
    await tools.write({ file_path: 'new/x.log', content: 'word' })
    const found = async (path?: string) => (await tools.grep({ pattern: 'word', path })).matches.map((match) => match.path)
    return [
      (await tools.read({ file_path: 'a.txt' })).content,
      (await tools.glob({ pattern: '**/*' })).paths,
      (await tools.glob({ pattern: '*', path: 'new' })).paths,
      await found(),
      await found('new/é c.txt'),
      await found('a.txt'),
      await tools.bash({ command: 'touch made' }).catch((error) => error.code),
    ]`)
  expect(error).toBeUndefined()
  expect(value).toEqual([
    'new\n',
    ['.gitignore', 'a.txt', 'new/é c.txt', 'src/b.txt'],
    ['new/é c.txt'],
    ['new/é c.txt', 'src/b.txt'],
    ['new/é c.txt'],
    [],
    'denied',
  ])
  expect(here.tree()).toEqual(original)
})

test('the command prints the diff, and its session cannot be resumed', async () => {
  const here = place({ 'a.txt': 'old\n' })
  const input = `await tools.write({ file_path: 'a.txt', content: 'new\\n' })`
  const { code, stdout } = await here.dsh(['run', '-', '--dry-run'], { input })
  expect([code, stdout, here.read('a.txt')]).toEqual([0, expect.stringMatching(/-old\n\+new/), 'old\n'])
  const sessions = (await open(here)).harness.service('sessions')
  expect(() => sessions.resolve()).toThrow('There is no session')
  const resume = ['--resume', sessions.list()[0]?.header.id ?? '']
  for (const refused of await Promise.all([here.dsh(['run', ...resume]), here.dsh([...resume, 'go on'])]))
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('was a dry run') })
})
