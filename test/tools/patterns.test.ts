import { expect, test } from 'vitest'
import { place } from '../support/place.ts'
import { guarded } from '../support/policy.ts'

const names = `app/(auth)/login.tsx app/[id]/page.ts app/[...all]/@modal/a.js {{name}}/c++/a.h src/a.js src/gen/b.js
  dist/out.js pkg/one/dist/out.js logs/a.log node_modules/x/i.js README.md .env`.split(/\s+/)

function project() {
  const files = Object.fromEntries(names.map((name) => [name, 'call(it)\n']))
  const ignore = 'dist/\nsrc/gen\nlogs/*\nnode_modules\n'
  return guarded(
    place({
      ...files,
      '.gitignore': ignore,
      '../out/a.js': 'call(it)',
      link: { symlink: '../out' },
      'ALIAS.md': { symlink: 'README.md' },
    }),
  )
}

test('glob and grep find what a pattern plainly names', async () => {
  const { value } = await project()
  const cases = {
    'app/(auth)/*.tsx': ['app/(auth)/login.tsx'],
    'app/[id]/*.[jt]s': ['app/[id]/page.ts'],
    '**/[...all]/@modal/*.{js,ts}': ['app/[...all]/@modal/a.js'],
    '{{name}}/c++/*': ['{{name}}/c++/a.h'],
    'src/*.@(js|ts)': ['src/a.js'],
    'src/**/*.js': ['src/a.js'],
    'dist/**/*.js': ['dist/out.js'],
    './dist/out.js': ['dist/out.js'],
    '{src,dist}/*.js': ['dist/out.js', 'src/a.js'],
    'pkg/*/dist/*.js': ['pkg/one/dist/out.js'],
    'logs/*.log': ['logs/a.log'],
    'app/**/*.{ts, tsx}': ['app/(auth)/login.tsx', 'app/[id]/page.ts'],
    '**/*.tsx,**/*.md': ['README.md', 'app/(auth)/login.tsx'],
    '**/*.{tsx}': ['app/(auth)/login.tsx'],
    'src//a.js': ['src/a.js'],
  }
  for (const [pattern, paths] of Object.entries(cases)) {
    expect([pattern, (await value('glob', { pattern })).paths]).toEqual([pattern, paths])
    const { matches } = await value('grep', { pattern: 'call', include: pattern })
    expect([pattern, matches.map(({ path }) => path)]).toEqual([pattern, paths])
  }
  expect((await value('grep', { pattern: 'call', path: 'logs' })).matches).toHaveLength(1)
})

test('an empty result says what caused it, and says nothing if nothing did', async () => {
  const { call } = await project()
  const cases = [
    ['glob', { pattern: '**/*.log' }, 'ignored by git: logs'],
    ['glob', { pattern: 'src' }, 'Add /**'],
    ['glob', { pattern: '*.tsx' }, 'With **/'],
    ['glob', { pattern: 'readme.md' }, 'there is README.md'],
    ['glob', { pattern: 'link/*.js' }, 'through a link'],
    ['glob', { pattern: 'ALIAS.md' }, 'is a link'],
    ['grep', { pattern: 'call', include: '*.log' }, 'ignored by git'],
    ['grep', { pattern: 'call', include: '.env' }, 'secret'],
    ['grep', { pattern: 'call(it)' }, 'literal: true'],
    ['grep', { pattern: 'absent\\|call' }, 'write |'],
    ['grep', { pattern: 'call', include: 'src' }, 'Add /**'],
    ['grep', { pattern: 'call', include: '.tsx' }, '**/*.tsx would match'],
    ['glob', { pattern: 'src/*.js', path: 'src' }, 'Without path'],
    ['grep', { pattern: 'absent \\| call' }],
    ['glob', { pattern: '**/*.rs' }],
    ['glob', { pattern: '**/i.js' }],
    ['grep', { pattern: 'absent(x)', include: '*.js' }],
  ]
  for (const [tool, args, cause] of cases) {
    const { value, notes } = await call(tool, args)
    expect([args, value.paths ?? value.matches, notes]).toEqual([args, [], cause && [expect.stringContaining(cause)]])
  }
})

test('include may be an absolute pattern', async () => {
  const here = place({ 'src/a.js': 'hit', 'b.js': 'hit' })
  const { value } = await guarded(here)
  const { matches } = await value('grep', { pattern: 'hit', include: `${here.cwd}/src/*.js` })
  expect(matches).toMatchObject([{ path: 'src/a.js' }])
})
