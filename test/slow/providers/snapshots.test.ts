import { execSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Claim, storeFolder } from '../../../providers/snapshots/claims.ts'
import { gitIn } from '../../../providers/snapshots/git.ts'
import { Objects } from '../../../providers/snapshots/objects.ts'
import { open } from '../../support/harness.ts'
import { place } from '../../support/place.ts'

const bash = (command: string) => `await tools.bash({ command: ${JSON.stringify(command)} })\n`
const commit = 'git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a'

async function opened(here, options = {}) {
  const dsh = await open(here, { mode: 'full-access', ...options })
  const shown = (state) => state && (state.text ?? state.unkept)
  const changes = () => dsh.logged('file/change').map(({ path, before, after }) => [path, shown(before), shown(after)])
  return { ...dsh, changes, run: async (code: string) => expect((await dsh.run(code)).error).toBeUndefined() }
}

test('a change is on the command that made it, and an edit between commands is on none', async () => {
  const here = place({ a: 'a', mine: 'old' })
  const edit = { name: 'pause', description: 'Waits.', input: { type: 'object' }, run: () => here.write('mine', 'new') }
  const dsh = await opened(here, { tools: [edit] })
  await dsh.run(`${bash('rm a')}await tools.pause({})\n${bash('true')}`)
  expect(dsh.changes()).toEqual([['a', 'a', null]])
  expect(dsh.logged('file/change')[0].call).toBe(dsh.logged('file/snapshot')[0].call)
})

test("a job's change is certain while the program waits on it, and uncertain after", async () => {
  const here = place()
  const dsh = await opened(here)
  await dsh.run(`const { id } = await tools.job_start({ command: 'until [ -e go ]; do sleep .01; done; sleep .1; echo > waited' })
    await tools.write({ file_path: 'go', content: '' })
    await tools.job_output({ id, waitMs: 20000 })
    await tools.job_start({ command: 'sleep 60' })`)
  here.write('unwatched', '')
  await dsh.run(bash('true'))
  const logged = dsh.logged('file/change').map(({ path, uncertain }) => [path, uncertain])
  expect(logged).toEqual([
    ['go', undefined],
    ['waited', undefined],
    ['unwatched', 'only a background job was running'],
  ])
})

test.each([
  ['session', () => {}, 'another session was running a command'],
  [
    'process',
    (store) => fs.writeFileSync(join(store, 'busy', 'other'), ''),
    'another dsh process was running a command',
  ],
])('a change while another %s runs a command is uncertain', async (who, mark, reason) => {
  const here = place()
  const dsh = await opened(here)
  const running = dsh.run(bash('touch ../started; until [ -e ../go ]; do sleep .01; done'))
  await expect.poll(() => here.read('../started')).toBe('')
  if (who === 'session') await (await opened(here)).run(bash('echo > made'))
  else here.write('made', '')
  mark(storeFolder(here.home, here.cwd))
  here.write('../go', '')
  await running
  expect(dsh.logged('file/change')).toMatchObject([{ path: 'made', uncertain: reason }])
})

test.each(['true', 'git gc -q'])(
  'exact bytes outlive .git after `%s`, and no program that it names runs',
  async (pack) => {
    const here = place({
      '.gitattributes': 'crlf text\nupper filter=up\n',
      crlf: 'a\r\n',
      upper: 'low',
      plain: 'plain',
      '.gitignore': '*.log',
      'forced.log': 'f',
    })
    const sh = (command) => execSync(command, { cwd: here.cwd, stdio: 'pipe' })
    sh(`git init -q; git config filter.up.clean 'tr a-z A-Z'; git add -f forced.log; ${commit}; ${pack}`)
    sh("git config core.fsmonitor 'touch ../ran'; git config filter.up.clean 'touch ../ran'")
    const dsh = await opened(here)
    await dsh.run(bash('rm -rf .git crlf upper plain forced.log'))
    expect(dsh.changes().sort()).toEqual([
      ['.git', 'ignored', null],
      ['crlf', 'a\r\n', null],
      ['forced.log', 'f', null],
      ['plain', 'plain', null],
      ['upper', 'low', null],
    ])
    expect(here.read('../ran')).toBeNull()
  },
)

test('new ignore rules neither hide a change nor make an old file look created', async () => {
  const here = place({ '.gitignore': 'data/\n*.db\n', 'data/x': 'x', 'app.db': 'db', notes: 'n' })
  const dsh = await opened(here)
  await dsh.run(bash('sleep .05') + bash('mv app.db app.bak') + bash('echo notes > .gitignore; echo more >> notes'))
  expect(dsh.logged('file/move')).toMatchObject([{ from: 'app.db', to: 'app.bak' }])
  expect(dsh.changes().sort()).toEqual([
    ['.gitignore', 'data/\n*.db\n', 'notes\n'],
    ['notes', 'n', 'nmore\n'],
  ])
})

test('a watched workspace misses nothing: moved folders, odd names, hard links and a flood of events', async () => {
  const here = place({
    ...Object.fromEntries(Array.from({ length: 1100 }, (_, i) => [`many/${i}`, ''])),
    'a/b/c': '1',
    last: 'x',
  })
  const dsh = await opened(here)
  await dsh.run(
    bash('mv a z') + bash("printf 2 > z/b/c; printf 3 > z/$'\\xe9'") + bash('ln last twin') + bash('printf y > twin'),
  )
  expect(dsh.changes().slice(2).sort()).toEqual(
    [
      ['last', 'x', 'y'],
      ['twin', null, 'x'],
      ['twin', 'x', 'y'],
      ['z/b/c', '1', '2'],
      ['z/\udce9', null, '3'],
    ].sort(),
  )
  // The event loop is blocked meanwhile, so the kernel's queue overflows before the last change.
  const flood = () => void execSync('for i in $(seq 20); do touch many/*; done; rm z/b/c', { cwd: here.cwd })
  dsh.ctx.on('shell/spawn', (_, next) => {
    flood()
    return next()
  })
  await dsh.run(bash('true'))
  expect(dsh.changes().at(-1)).toEqual(['z/b/c', '2', null])
})

test('the user, the model, doctor and the audit learn that recording is off, and it comes back', async () => {
  const here = place({ a: 'a', b: 'b' })
  fs.mkdirSync(here.home, { recursive: true })
  fs.writeFileSync(join(here.home, 'snapshots'), 'in the way')
  const dsh = await opened(here)
  expect((await dsh.report(bash('rm a'))).report).toContain('not fully recorded')
  expect(dsh.warnings.join()).toContain('not fully recorded')
  expect((await dsh.ctx.serial('snapshots/check')).problem).toContain('is not a folder')
  const { stdout } = await here.dsh(['audit', dsh.id])
  expect(stdout).toContain('was not recorded')
  expect(stdout).not.toContain('changed no files')
  fs.rmSync(join(here.home, 'snapshots'))
  await dsh.run(bash('true'))
  fs.rmSync(join(here.home, 'snapshots'), { recursive: true })
  await dsh.run(bash('rm b'))
  expect(dsh.changes()).toEqual([['b', 'b', null]])
})

test('a claim whose snapshot is a git tree is recovered', async () => {
  const here = place({ gone: 'gone', same: 'same' })
  const store = storeFolder(here.home, here.cwd)
  fs.mkdirSync(join(store, 'claims'), { recursive: true })
  const env = { PATH: process.env.PATH, GIT_DIR: store }
  const tree = execSync('git init -q --bare; export GIT_WORK_TREE=.; git add -A; git write-tree', {
    cwd: here.cwd,
    env,
  })
    .toString()
    .trim()
  fs.rmSync(join(here.cwd, 'gone'))
  here.write('left.log', 'ignored')
  const dsh = await opened(here)
  dsh.agent.session.append('file/snapshot', { call: 1, before: { tree, time: 0, left: ['left.log'], modes: {} } })
  fs.writeFileSync(join(store, 'claims', dsh.id), '{"folders":[],"large":[]}')
  await dsh.ctx.parallel('snapshots/recover', dsh.agent.session)
  expect(dsh.changes()).toEqual([['gone', 'gone', null]])
  expect(new Claim(store, dsh.id).find()).toBeUndefined()
})

test('without git, the content of a packed repository is copied and read back', async () => {
  const here = place({ a: 'packed' })
  execSync(`${commit} && git gc -q`, { cwd: here.cwd })
  fs.mkdirSync(join(here.home, 'objects', 'pack'), { recursive: true })
  const objects = new Objects(here.home, gitIn(here.home, '/nowhere'))
  await objects.packs.borrow(join(here.cwd, '.git/objects/pack'))
  const id = objects.keep(Buffer.from('packed'), join(here.cwd, '.git/objects'))
  expect((await objects.read([id])).get(id).toString()).toBe('packed')
})
