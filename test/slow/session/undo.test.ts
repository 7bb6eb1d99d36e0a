import { execSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { undoLastChanges } from '../../../session/undo.ts'
import { type Options, open } from '../../support/harness.ts'
import { hasSandbox, type Place, place } from '../../support/place.ts'

const bash = (command: string) =>
  `{ const { exitCode, stderr } = await tools.bash({ command: ${JSON.stringify(command)} })\nif (exitCode) throw new Error(stderr) }\n`
const write = (file_path: string, content: string) => `await tools.write(${JSON.stringify({ file_path, content })})\n`

async function opened(here: Place, options?: Options) {
  const dsh = await open(here, { mode: 'full-access', ...options })
  const { agent, harness } = dsh
  return {
    ...dsh,
    run: async (code: string) => expect((await dsh.run(code)).error).toBeUndefined(),
    undo: (force = false) => undoLastChanges(harness, agent.session, { force }),
  }
}

test.each(['in a repository', 'outside one'])('what the shell changed is undone %s', async (where) => {
  const here = place({
    '.gitignore': '*.log\n',
    '.gitattributes': '* text=auto\n',
    'é crlf.txt': '\uFEFFa\r\nb\r\n',
    'image.bin': Buffer.of(0, 255, 254, 13, 10),
    'run.sh': 'true',
    private: 'x',
    link: { symlink: 'run.sh' },
    'gone/deep/file': 'deep',
    'linked/file': 'was in a folder',
    'to-folder': 'was a file',
    'to-file/inner': 'inner',
  })
  const sh = (command: string) => execSync(command, { cwd: here.cwd, encoding: 'latin1', stdio: 'pipe' })
  sh('mkdir -p empty/within; chmod 700 gone; chmod 777 image.bin')
  const git = 'git -c user.name=a -c user.email=a@example.com'
  if (where === 'in a repository')
    sh(`git init; git add .; ${git} commit -m a; echo 1 >> run.sh; ${git} stash; echo 2 >> run.sh; git add run.sh`)
  const state = () => ({ ...here.tree(), modeOfGone: fs.statSync(join(here.cwd, 'gone')).mode })
  const original = state()
  const dsh = await opened(here)
  await dsh.run(
    bash('set -e; mv é* moved.txt; echo >> image.bin; chmod +x run.sh; chmod 600 private; ln -sf private link') +
      write('moved.txt', 'by the tool') +
      write('made/by/tool', '') +
      bash('set -e; rm -r gone empty linked to-folder to-file; ln -s made linked; mkdir -p new/bare to-folder') +
      bash('set -e; echo > to-folder/file; echo > to-file; echo kept > build.log'),
  )
  const undone = await dsh.undo()
  expect(undone?.remaining.join()).toContain('ignored files')
  expect(here.read('build.log')).toBe('kept\n')
  fs.rmSync(join(here.cwd, 'build.log'))
  // The tree includes .git, and so the index and the stash.
  expect(state()).toEqual(original)
})

test('a file that has changed since stops the whole undo, unless it is forced', async () => {
  const here = place({ 'a.txt': 'a', 'b.txt': 'b' })
  const dsh = await opened(here)
  await dsh.run(write('a.txt', '1') + write('b.txt', '2') + write('c.txt', '3'))
  await dsh.close()
  here.write('b.txt', 'mine')
  fs.chmodSync(join(here.cwd, 'a.txt'), 0o600)
  const mine = here.tree()
  expect(await here.dsh(['undo'])).toMatchObject({ code: 1, stderr: expect.stringMatching(/a\.txt\s+b\.txt/) })
  expect(here.tree()).toEqual(mine)
  expect(await here.json(['undo', '--force'])).toMatchObject({ restored: ['a.txt', 'b.txt'], removed: ['c.txt'] })
  expect([here.read('a.txt'), here.read('b.txt'), here.read('c.txt')]).toEqual(['a', 'b', null])
})

test('a forced undo overwrites no file that its preview did not list', async () => {
  const here = place({ a: 'old', b: 'old' })
  const { run, controller } = await opened(here)
  await run(write('a', 'agent') + write('b', 'agent'))
  here.write('a', 'mine')
  const { from, conflicts } = await controller.previewUndo()
  here.write('b', 'mine')
  await expect(controller.undo({ force: true, from, conflicts })).rejects.toThrow('b changed while you were asked')
  expect([here.read('a'), here.read('b')]).toEqual(['mine', 'mine'])
})

test.runIf(hasSandbox).each(['outside a repository', 'in a subfolder of one'])(
  "the sandbox's placeholders are no change %s",
  async (where) => {
    const top = place({ '.gitignore': '*.log\n', 'src/a': '' })
    if (where === 'in a subfolder of one') execSync('git init -q', { cwd: top.cwd })
    const { run, undo, logged } = await opened({ ...top, cwd: `${top.cwd}/src` }, { mode: 'workspace-write' })
    await run(`const { id } = await tools.job_start({ command: 'sleep 60' })
      ${bash('echo hi > new; echo hi > build.log')}; await tools.job_kill({ id }); ${bash('true')}`)
    const changed = where === 'outside a repository' ? ['build.log', 'new'] : ['new']
    expect(
      logged('file/change')
        .map(({ path }) => path)
        .sort(),
    ).toEqual(changed)
    expect((await undo()).removed).toEqual(changed)
  },
)

test('nothing is undone if something new stands where a file must go', async () => {
  const here = place({ 'a.txt': 'a', 'old/file': 'old' })
  const dsh = await opened(here)
  await dsh.run(bash('echo > a.txt; rm -r old'))
  here.write('old', 'mine')
  await expect(dsh.undo(true)).rejects.toThrow('old is in the way of old/file')
  expect(here.read('a.txt')).toBe('\n')
})

test('each undo goes back one turn, and the model is told', async () => {
  const here = place()
  const script = [
    { code: write('a', '1') },
    'Done.',
    { code: write('a', '2') },
    { code: write('b', '') },
    'Done.',
    'Oh.',
  ]
  const dsh = await opened(here, { script })
  await dsh.agent.followup('one')
  await dsh.agent.followup('two')
  await dsh.undo()
  expect([here.read('a'), here.read('b')]).toEqual(['1', null])
  await dsh.undo()
  expect([here.tree(), await dsh.undo()]).toEqual([{}, undefined])
  await dsh.agent.followup('three')
  expect(JSON.stringify(dsh.requests.at(-1)?.messages)).toMatch(/ran undo.*restored a.*removed b/)
})

test('background jobs and files too large to keep are listed, and only a shell causes a snapshot', async () => {
  const here = place()
  const dsh = await opened(here)
  await dsh.run(write('a', ''))
  expect(fs.existsSync(join(here.home, 'snapshots'))).toBe(false)
  await dsh.run(`${bash('dd if=/dev/null of=huge bs=1 seek=30000000')}await tools.job_start({ command: 'sleep 60' })`)
  expect((await dsh.undo())?.remaining.join('\n')).toMatch(/too large.*huge.*job_start.*after its program had ended/s)
  expect((await dsh.undo())?.removed).toEqual(['a'])
})

test('a command that a crash cut off is undone, but not an edit made after the crash', async () => {
  const here = place({ 'a.txt': 'a', 'b.txt': 'b' })
  const input = bash('rm a.txt; echo > made; sleep 60')
  const { child, done } = here.start(['run', '-', '--mode', 'full-access'], { input })
  await expect.poll(() => here.read('made')).toBe('\n')
  child.kill('SIGKILL')
  await done
  const crash = Date.now()
  await expect.poll(() => fs.statSync(here.write('b.txt', 'mine')).ctimeMs).toBeGreaterThan(crash + 600)
  expect(await here.dsh(['undo'])).toMatchObject({ code: 1, stderr: expect.stringContaining('b.txt') })
  expect((await here.dsh(['undo', '--force'])).code).toBe(0)
  expect([here.read('a.txt'), here.read('made')]).toEqual(['a', null])
})

const edit = (file_path: string, old_string: string) =>
  `await tools.edit(${JSON.stringify({ file_path, old_string, new_string: old_string.toUpperCase() })})\n`

test.each([
  ['edits of both names', edit('one', 'a') + edit('two', 'b') + edit('one', 'c')],
  ['an edit and then a command', edit('one', 'a') + bash('echo d >> two')],
  ['a command and then an edit', bash('echo d >> two') + edit('one', 'a')],
  ['an edit and the removal of the other name', edit('one', 'a') + bash('rm two')],
  ['an edit through a new name', bash('ln one three') + edit('three', 'a')],
])('every name of a hard-linked file gets its content back after %s', async (_, code) => {
  const here = place({ one: 'a b c' })
  fs.linkSync(join(here.cwd, 'one'), join(here.cwd, 'two'))
  const { run, undo } = await opened(here)
  await run(code)
  await undo()
  expect(fs.readdirSync(here.cwd).map((name) => [name, here.read(name)])).toEqual([
    ['one', 'a b c'],
    ['two', 'a b c'],
  ])
})

const withData = () => place({ '.gitignore': 'data\n', 'data/a': 'a', 'data/raw/b': 'b' })

test.each([
  'tar czf kept.tgz data && rm -r data/*',
  'tar czf kept.tgz data && rm -r data && mkdir data',
  'gzip -c data/raw/b > kept.tgz && rm data/raw/b',
  'cd data; gzip -c a > ../kept.tgz; : > a',
  'mkdir p; cd p && tar czf ../kept.tgz ../data && rm ../data/a',
])('the only copy of a file from an ignored folder is left after %s', async (command) => {
  const here = withData()
  const { run, undo } = await opened(here)
  await run(bash(command))
  expect((await undo())?.remaining).toContainEqual(expect.stringMatching(/^kept.tgz: .*only copy of data/))
  expect(fs.existsSync(join(here.cwd, 'kept.tgz'))).toBe(true)
})

test.each([
  'mv data/a .',
  'mv data/raw/b data/a .; rmdir data/raw',
  'mv data/raw out',
  'mv data/* .',
  'mv data old; mkdir data',
])('what came out of an ignored folder goes back after %s', async (command) => {
  const here = withData()
  const { run, undo } = await opened(here)
  await run(bash(command))
  await undo()
  expect(fs.readdirSync(here.cwd)).toEqual(['.gitignore', 'data'])
  expect([here.read('data/a'), here.read('data/raw/b')]).toEqual(['a', 'b'])
})

test('an ignored folder that was rebuilt does not keep new files from being removed', async () => {
  const { run, undo } = await opened(withData())
  await run(bash('rm -r data; mkdir data; echo c > data/c; touch new'))
  expect((await undo())?.removed).toEqual(['new'])
})

test.each(['"my data"/a', 'my\\ data/a'])(
  'a deletion is seen in an ignored folder that is written %s',
  async (path) => {
    const { run, undo } = await opened(place({ '.gitignore': 'my data\n', 'my data/a': 'a' }))
    await run(bash(`gzip -c ${path} > kept; rm ${path}`))
    expect((await undo())?.remaining).toContainEqual(expect.stringContaining('only copy of my data/a'))
  },
)

test.each([
  ['an overwrite', ['cp a.db copy; echo longer > a.db; touch new'], 'copy'],
  ['a deletion in a later turn', ['gzip -k a.db; touch new', 'rm a.db'], 'a.db.gz'],
])('a backup of an ignored file is left after %s, and other new files go', async (_, commands, backup) => {
  const here = place({ '.gitignore': '*.db\n', 'a.db': 'abc' })
  const { run, undo } = await opened(here)
  for (const command of commands) await run(bash(command))
  for (const _ of commands) await undo()
  expect([backup, 'new'].map((name) => fs.existsSync(join(here.cwd, name)))).toEqual([true, false])
})

test('clearing a cache does not keep new files from being removed', async () => {
  const { run, undo } = await opened(place({ '.gitignore': '__pycache__\n', '__pycache__/a.pyc': 'a' }))
  await run(bash('rm -r __pycache__; echo n > new.py'))
  expect((await undo())?.removed).toEqual(['new.py'])
})

test("a user's edit that the agent wiped by putting the file back is named", async () => {
  const here = place({ a: 'old' })
  const userEdits = { name: 'pause', description: '', input: {}, run: () => void here.write('a', 'mine') }
  const { run, undo } = await opened(here, { tools: [userEdits] })
  await run(`${bash('echo new > a; touch b')}await tools.pause({})\n${bash('printf old > a')}`)
  expect((await undo())?.remaining).toContainEqual(expect.stringMatching(/^a: somebody else's change was lost/))
})

test.each(['inner', 'outer'])(
  'a change is uncertain while the %s of two nested workspaces runs a command',
  async (other) => {
    const outer = place({ 'sub/a': '' })
    const inner = { ...outer, cwd: join(outer.cwd, 'sub') }
    const [mine, theirs] = other === 'inner' ? [outer, inner] : [inner, outer]
    const [first, second] = [await opened(mine), await opened(theirs)]
    const at = (name: string) => join(inner.cwd, name)
    const running = first.run(bash(`touch ${at('up')}; until [ -e ${at('theirs')} ]; do sleep 0.02; done`))
    await expect.poll(() => fs.existsSync(at('up'))).toBe(true)
    await second.run(bash(`touch ${at('theirs')}`))
    await running
    expect((await first.undo())?.uncertain).toContainEqual({
      path: expect.stringContaining('theirs'),
      reason: expect.any(String),
    })
    expect(fs.existsSync(at('theirs'))).toBe(true)
  },
)

test('undo without the key that a file held says so, forced or not', async () => {
  const here = place({ 'app.conf': 'key=made-up-key-5d1c' })
  const env = { DEEPSEEK_API_KEY: 'made-up-key-5d1c' }
  await here.dsh(['run', '-', '--mode', 'full-access'], { input: bash('echo x >> app.conf'), env })
  expect((await here.dsh(['undo'])).stderr).toContain('Set the same key')
  expect((await here.dsh(['undo', '--force'])).stdout).toContain('app.conf: it has a placeholder')
})

test.each([
  ['tar czf kept.tgz data; rm data/a; echo archived > data/README', true],
  ['tar czf kept.tgz d*; find . -name b -delete', true],
  ['rm -f kept.tgz; tar czf kept.tgz data', false],
])('after %s, whether undo leaves the archive is %s', async (command, stays) => {
  const here = withData()
  const { run, undo } = await opened(here)
  await run(bash(command))
  await undo()
  expect(fs.existsSync(join(here.cwd, 'kept.tgz'))).toBe(stays)
})

test('an undo that a kill cut off is rolled back, with the temporary file of its last write', async () => {
  const here = place({ 'd/a': 'a' })
  const { run, agent, id, close } = await opened(here)
  await run(bash('rm -r d'))
  // This is the log and the disk of an undo that had made the folder and begun to write the file.
  agent.session.append('file/revert-step', { kind: 'folder', path: 'd', before: null, after: 0o755 })
  agent.session.append('file/revert-step', { kind: 'file', path: 'd/a', before: null, after: { text: 'a' } })
  agent.session.append('file/revert', { steps: 2 })
  here.write('d/.a.dsh-part', '')
  await close()
  await (await opened(here, { session: id })).controller.run({ code: 'return 1' })
  expect(fs.readdirSync(here.cwd)).toEqual([])
})
