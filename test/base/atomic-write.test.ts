import { spawnSync } from 'node:child_process'
import { linkSync, readdirSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { writePrivate } from '../../base/atomic-write.ts'
import { place } from '../support/place.ts'

test('a private file replaces a link instead of writing through it, and only its owner can read it', () => {
  const here = place({ target: 'old' })
  symlinkSync('target', join(here.cwd, 'soft'))
  linkSync(join(here.cwd, 'target'), join(here.cwd, 'hard'))
  for (const name of ['soft', 'hard', 'folder/new']) {
    writePrivate(join(here.cwd, name), 'new')
    expect([here.read(name), statSync(join(here.cwd, name)).mode & 0o777]).toEqual(['new', 0o600])
  }
  expect(here.read('target')).toBe('old')
  expect(statSync(join(here.cwd, 'folder')).mode & 0o777).toBe(0o700)
})

// The child imports TypeScript source, which Node 20 cannot do.
test.runIf(process.features.typescript)('a write that is cut short leaves the old file as it was', () => {
  const here = place({ file: 'old' })
  const module = JSON.stringify(new URL('../../base/atomic-write.ts', import.meta.url))
  const script = `import(${module}).then(({ writePrivate }) => writePrivate('file', 'x'.repeat(100_000)))`
  const limited = ['-c', 'ulimit -f 8; exec "$0" -e "$1"', process.execPath, script]
  expect(spawnSync('sh', limited, { cwd: here.cwd, encoding: 'utf8' }).stderr).toContain('EFBIG')
  expect([readdirSync(here.cwd), here.read('file')]).toEqual([['file'], 'old'])
})
