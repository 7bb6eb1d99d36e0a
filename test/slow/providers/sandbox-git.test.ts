import { execSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { hasSandbox, place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

const once = { kind: 'once' } as const
const sh = (cwd, script) => execSync(`set -e; ${script}`, { cwd, shell: 'bash', stdio: 'pipe' }).toString()
const init =
  'git init -qb main; git config user.name T; git config user.email t@example.org; git add -A; git commit -qm one'
const withRemote =
  'git init -q --bare remote.git; git remote add origin remote.git; git push -q origin main main:x main:y main:z'
const waitForGo = 'touch up; until [ -e go ]; do sleep 0.02; done'

function repository(setUp = ':') {
  const here = place({ a: 'a\n', 'src/b': 'b\n', '.gitignore': 'remote.git\nbuilt\n' })
  sh(here.cwd, `${init}; ${setUp}`)
  return here
}

describe.skipIf(!hasSandbox)('git in the sandbox (needs bubblewrap)', () => {
  test.each(['.', 'src'])('stash and clean pass over the placeholders in %s', async (folder) => {
    const here = repository()
    const { bash } = await guarded({ ...here, cwd: `${here.cwd}/${folder}`.replace('/.', '') })
    const result = await bash(`set -e; echo more >> ${folder === '.' ? 'a' : 'b'}; touch new built
      for all in -u -a; do git stash -q $all -- .; git status --short; git stash pop -q; done
      ${folder === '.' ? 'git stash -qu; git diff --quiet; git stash pop -q' : ''}
      git clean -qfd; git clean -qfdx; git add -A; git status --short; ls`)
    expect(result).toMatchObject({ exitCode: 0, stdout: folder === '.' ? 'M  a\na\nsrc\n' : 'M  b\nb\n' })
    expect(readdirSync(`${here.cwd}/.git`).filter((name) => /commondir|worktree/.test(name))).toEqual([])
  })

  test.each(['.', 'src'])('stash and clean in %s leave guarded files that are not committed alone', async (folder) => {
    const here = repository('echo mine >> .git/info/exclude')
    const kept = ['.dsh/notes.txt', '.mcp.json', 'src/my key [1].pem', 'mine']
    for (const path of kept) here.write(path, '{}')
    const { bash } = await guarded({ ...here, cwd: `${here.cwd}/${folder}`.replace('/.', '') })
    const file = folder === '.' ? 'src/b' : 'b'
    const result = await bash(`set -e; echo more >> ${file}; touch new
      git stash -qu -- .; git diff --quiet; test ! -e new; git stash pop -q; git clean -qffd; test ! -e new; cat ${file}`)
    expect(result).toMatchObject({ exitCode: 0, stdout: 'b\nmore\n', stderr: '' })
    expect(kept.map((path) => here.read(path))).toEqual(kept.map(() => '{}'))
    expect((await bash('git status --short; echo all clean')).stdout).toContain('.mcp.json')
    expect(await bash('git clean -qfdX')).toMatchObject({ exitCode: 0, stderr: '' })
    expect(here.read('.git/info/exclude')).not.toContain('.dsh')
  })

  test('a link in the place of the list of exclusions does not show a secret', async () => {
    const here = repository('echo KEY=marmot > .env; ln -sf ../../.env .git/info/exclude')
    const { bash } = await guarded(here)
    expect((await bash('git clean -n; cat .git/info/exclude .env; echo ran')).stdout).toMatch(/^(?!.*marmot).*ran\n$/s)
  })

  test('git init in a repository does not turn off the tracking of modes', async () => {
    const here = repository()
    const { bash } = await guarded(here)
    expect((await bash('git init -q')).exitCode).toBe(0)
    expect(sh(here.cwd, 'git config core.filemode')).toBe('true\n')
  })

  test('removing a worktree is asked for once, and is then done whole', async () => {
    const here = repository('git worktree add -q tree')
    const { bash, questions } = await guarded(here, { answers: [once] })
    expect(await bash('git worktree remove tree')).toMatchObject({ exitCode: 0, stderr: '' })
    expect([questions.length, existsSync(`${here.cwd}/tree`)]).toEqual([1, false])
    expect(sh(here.cwd, 'git worktree list')).not.toContain('/tree')
  })

  test('a nested repository can be deleted once its .git is granted', async () => {
    const here = repository('git init -q nested')
    const { bash } = await guarded(here, { answers: [once] })
    const escalate = { reason: 'It is not needed.', paths: ['nested/.git'] }
    expect(await bash('rm -rf nested', { escalate })).toMatchObject({ exitCode: 0, stderr: '' })
    expect(existsSync(`${here.cwd}/nested`)).toBe(false)
  })

  test('everyday settings are saved with no question, also from a script', async () => {
    const here = repository(withRemote)
    here.write(
      'work.sh',
      `set -e; git switch -q --track origin/x; git branch -m renamed; git switch -q y
      git checkout -qb mine origin/z; git branch -qd y; git switch -qc new; git push -qu origin new
      git branch -q --set-upstream-to origin/main main; git remote add up https://example.org/a.git
      A=1 git -C src config user.name 'Zoë "Z"'; git worktree add -q tree; git -C tree status --short`,
    )
    const { call, questions, warnings } = await guarded(here)
    expect(await call('bash', { command: 'sh work.sh' })).toMatchObject({
      value: { exitCode: 0, stderr: '' },
    })
    const upstreams = sh(here.cwd, `git branch --format='%(refname:short)>%(upstream:short)'`)
    expect(upstreams).toBe('main>origin/main\nmine>origin/z\nnew>origin/new\nrenamed>origin/x\ntree>\n')
    expect(sh(here.cwd, 'git config user.name; git remote; git -C tree branch --show-current')).toBe(
      'Zoë "Z"\norigin\nup\ntree\n',
    )
    expect([questions, warnings]).toEqual([[], []])
  })

  test.each([
    'git config core.fsmonitor ./x',
    'git config alias.st "!x"',
    'git config include.path ../x',
    'git remote add near ./x; git config branch.main.remote near',
    'git remote add helper x::y',
    ': > .git/config',
    'ln -sf /etc/passwd "$(readlink .git/config)"',
  ])('a script cannot save: %s', async (script) => {
    const here = repository()
    const before = here.read('.git/config')
    here.write('work.sh', script)
    const { call } = await guarded(here)
    expect((await call('bash', { command: 'sh work.sh' })).notes).toEqual([expect.stringContaining('were not saved')])
    expect(here.read('.git/config')).toBe(before)
  })

  test('a setting that runs programs is asked for once, before the command begins', async () => {
    const here = repository()
    const { bash, questions } = await guarded(here, { answers: [once] })
    await bash('cd src && env A=1 git -C .. config core.hooksPath hooks')
    expect([questions.length, sh(here.cwd, 'git config core.hooksPath')]).toEqual([1, 'hooks\n'])
    await expect(bash('touch begun; git remote add near ./x')).rejects.toThrow('nobody to ask')
    await expect(bash('touch begun; git push -u ./x main')).rejects.toThrow('nobody to ask')
    expect(here.read('begun')).toBeNull()
  })

  test('nothing is planted while a job runs, through a link or a missing file', async () => {
    const here = repository('mkdir real; ln -s real hop; ln -s hop .dsh; rm -r .git/hooks; ln -s ../real .git/hooks')
    const { value } = await guarded(here)
    await value('job_start', {
      command: `for link in .dsh hop .git/hooks; do rm $link; mv $link moved; ln -sfn src $link; done; touch real/x
        for f in commondir config.worktree; do rm -rf .git/$f*; echo ../src > .git/$f; done
        git config "$(echo core.pager)" x; git config user.name Job; ${waitForGo}`,
    })
    await expect.poll(() => here.read('up')).toBe('')
    await expect.poll(() => here.read('.git/config')).toContain('Job')
    expect(['.dsh', 'hop', '.git/hooks'].map((name) => readlinkSync(`${here.cwd}/${name}`))).toEqual([
      'hop',
      'real',
      '../real',
    ])
    expect(readdirSync(`${here.cwd}/real`)).toEqual([])
    expect(sh(here.cwd, 'cat .git/commondir .git/config .git/config.worktree; git log')).not.toMatch(/src|pager/)
  })

  test('a process left in the background cannot take the place of a placeholder as it goes', async () => {
    const here = repository()
    const before = here.tree()
    const { bash } = await guarded(here)
    const keepTrying = `setsid sh -c 'while :; do echo x > .mcp.json; echo x > .git/commondir; done' >/dev/null 2>&1 &`
    for (let round = 0; round < 5; round++) await bash(`${keepTrying} ${keepTrying} sleep 0.02`)
    expect(here.tree()).toEqual(before)
  })

  test("a job is stopped when the user's git replaces the configuration", async () => {
    const here = repository()
    const { value, warnings } = await guarded(here)
    const { id } = await value('job_start', { command: waitForGo })
    await expect.poll(() => here.read('up')).toBe('')
    sh(here.cwd, 'git config user.name User')
    await value('job_output', { id, waitMs: 20_000 })
    expect(warnings).toEqual([expect.stringContaining('.git/config was replaced')])
  })

  test.each([
    ['a subfolder', ':', 'src', '.git'],
    ['a linked worktree', 'git worktree add -q ../tree', '../tree', '.git'],
    [
      'a submodule',
      'git -c protocol.file.allow=always submodule -q add "$PWD" libs/sub',
      'libs/sub',
      '.git/modules/libs/sub',
    ],
  ])('a commit works in %s, and its repository stays protected', async (_, setUp, folder, gitFolder) => {
    const here = repository(setUp)
    const cwd = sh(here.cwd, `realpath ${folder}`).trim()
    const { bash } = await guarded({ ...here, cwd })
    const commit =
      'git config user.name N; git config user.email n@example.org; touch c; git add -A; git commit -qm two'
    expect(await bash(`set -e; ${commit}; git branch -m other; git status --short`)).toMatchObject({
      exitCode: 0,
      stdout: '',
    })
    await bash(
      `cd ${here.cwd}/${gitFolder}; echo x > hooks/pre-commit; echo x > commondir; echo x >> config; touch ${here.cwd}/out`,
    )
    expect(sh(cwd, 'git log -1 --format=%s; git config user.name')).toBe('two\nN\n')
    for (const path of [`${gitFolder}/hooks/pre-commit`, `${gitFolder}/commondir`, 'out'])
      expect(here.read(path)).toBeNull()
    expect(readFileSync(`${here.cwd}/${gitFolder}/config`, 'utf8')).not.toMatch(/^\s*x$/m)
  })

  test.each([
    'echo "gitdir: $OTHER/.git" > .git',
    'echo "gitdir: $OTHER/.git/worktrees/tree" > .git',
    'ln -s $OTHER/.git .git',
    'git init -q; echo $OTHER/.git > .git/commondir',
    'mkdir -p worktrees/w; cd worktrees/w; touch HEAD; echo ../../.git > gitdir; echo $OTHER/.git > commondir; echo "gitdir: $PWD" > ../../.git',
  ])('a crafted pointer opens no other repository: %s', async (setUp) => {
    const [other, here] = [repository('git worktree add -q ../tree'), place()]
    sh(here.cwd, `OTHER=${other.cwd}; ${setUp}`)
    const { bash } = await guarded(here)
    const targets = [`${other.cwd}/.git/x`, `${other.cwd}/.git/worktrees/tree/x`]
    expect((await bash(`touch ${targets.join(' ')}; echo ran`)).stdout).toBe('ran\n')
    expect(targets.filter((path) => existsSync(path))).toEqual([])
  })

  test('git waits for no editor, and takes one that the command names', async () => {
    const here = repository(`git config core.editor 'sleep 99;:'; git config sequence.editor 'sleep 99;:'
      git switch -qc side; touch s; git add s; git commit -qm side; git switch -q main; touch m; git add m; git commit -qm m`)
    const { bash } = await guarded(here)
    const { stdout } =
      await bash(`git merge -q --edit side; echo $?; git commit --allow-empty; echo $?; git tag -a v; echo $?
      git rebase -qi HEAD~; echo $?; git -c sequence.editor='sed -i s/^pick/drop/' rebase -qi HEAD~; git log -1 --format=%s`)
    expect(stdout).toBe('0\n1\n128\n0\nm\n')
  })
})
