import { execFileSync, spawnSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { serve } from '../../support/chat-server.ts'
import { type Content, hasSandbox, installed, place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

const once = { kind: 'once' } as const
const git = 'git -c user.name=Test -c user.email=test@example.org'
const get = (url: string) => `node -e 'fetch("${url}").then((r) => r.text()).then(console.log)'`

function repository(files: Record<string, Content> = {}) {
  const here = place({ a: 'a\n', ...files })
  execFileSync('sh', ['-c', `git init -q && git add a && ${git} commit -qm first`], { cwd: here.cwd })
  return here
}

function stubEnv(name: string, value: string) {
  vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
}

/** A folder that the sandbox's private /tmp does not hide anyway. */
function elsewhere() {
  const folder = mkdtempSync('/var/tmp/dsh-test-')
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

test('with no sandbox, bash asks and says what to install', async () => {
  const here = place({ '../bin/bash': { symlink: installed('bash') } })
  stubEnv('PATH', `${here.cwd}/../bin`)
  const { bash } = await guarded(here)
  await expect(bash('echo > made')).rejects.toThrow(/unconfined.*(install bubblewrap|sandbox-exec)/)
  expect(here.read('made')).toBeNull()
  await (await guarded(here, { answers: [once] })).bash('echo > made')
  expect(here.read('made')).toBe('\n')
})

test('with no sandbox, an allow rule does not lift read-only', async () => {
  const here = place({ '../bin/bash': { symlink: installed('bash') } })
  stubEnv('PATH', `${here.cwd}/../bin`)
  const policy = { allow: [{ tool: 'bash' }, { tool: 'job_start' }] }
  const { verdict } = await guarded(here, { policy, mode: 'read-only' })
  for (const tool of ['bash', 'job_start']) expect(await verdict(tool, { command: 'echo > made' })).toBe('ask')
  expect(here.read('made')).toBeNull()
  expect(await (await guarded(here, { policy })).verdict('bash', { command: 'echo > made' })).toBe('allow')
})

describe.skipIf(!hasSandbox)('confined (needs bubblewrap)', () => {
  test.each(['workspace-write', 'read-only'] as const)('%s limits writes, with no question', async (mode) => {
    const [here, outside, name] = [place(), elsewhere(), randomUUID()]
    const { bash, questions } = await guarded(here, { mode })
    await bash(`echo > in; echo > ${outside}/out; echo kept > /tmp/${name}`)
    expect((await bash(`cat /tmp/${name}`)).stdout).toBe('kept\n')
    expect([existsSync(`${outside}/out`), existsSync(`/tmp/${name}`), questions]).toEqual([false, false, []])
    expect(Object.keys(here.tree())).toEqual(mode === 'read-only' ? [] : ['in'])
  })

  test('a loopback server is out of reach until the user grants the network', async () => {
    let requests = 0
    const command = get(await serve((_, response) => response.end(`reply ${++requests}`)))
    const { bash, call } = await guarded(place(), { answers: [once] })
    expect(await call('bash', { command })).toMatchObject({
      value: { exitCode: 1 },
      notes: [expect.stringContaining('escalate.network')],
    })
    expect((await bash(command, { escalate: { reason: 'r', network: true } })).stdout).toBe('reply 1\n')
    await expect(bash(command, { escalate: { reason: 'r', network: true } })).rejects.toThrow('nobody to ask')
    expect(requests).toBe(1)
  })

  test('a name that is not UTF-8 hides no secret and no repository from the guards', async () => {
    const here = place()
    const setUp = `d=$(printf 'caf\\351'); mkdir $d; echo CANARY | tee $d/.env > $d.key; echo plain > $d/a; git init -q $d`
    execFileSync('sh', ['-c', setUp], { cwd: here.cwd })
    const { bash } = await guarded(here)
    const { stdout } = await bash('cat caf*/.env caf*.key caf*/a; cd caf*/ && touch .git/hooks/x && echo planted')
    expect(stdout).toBe('plain\n')
  })

  test('thousands of files named like secrets are hidden by their folder, and the user is told', async () => {
    const keys = Array.from({ length: 3100 }, (_, n) => [`test/fixtures/${n % 50}/${n}.key`, 'CANARY'])
    const { bash, warnings } = await guarded(
      place({ ...Object.fromEntries(keys), 'test/a.js': 'plain', '.env': 'CANARY' }),
    )
    expect((await bash('cat test/fixtures/7/7.key .env test/a.js')).stdout).toBe('plain')
    expect(warnings).toEqual([expect.stringContaining('hides test/fixtures whole')])
  })

  test('secret files and the home cannot be read, by any name', async () => {
    const home = elsewhere()
    const here = place({
      '.env': 'hush',
      'a/b.key': 'hush',
      link: { symlink: '.env' },
      'conf/db': 'hush',
      '.env.example': 'shown',
    })
    writeFileSync(`${home}/config.yaml`, 'policy: { config: { secrets: [conf/db] } } # hush')
    const { bash } = await guarded({ ...here, home }, { answers: [once] })
    await bash('cp .env copy; ln .env hard; mv .env moved; mv a b; mv conf renamed')
    const { stdout } = await bash(`cat .env link ${home}/config.yaml; ls ${home}; grep -r . .`)
    expect(stdout).toBe('./.env.example:shown\n')
    expect((await bash('cat .env', { escalate: { reason: 'r', paths: ['.env'] } })).stdout).toBe('hush')
  })

  test('a grant of one file in a secret folder shows no other', async () => {
    const user = elsewhere()
    mkdirSync(`${user}/.ssh`)
    for (const name of ['known_hosts', 'work']) writeFileSync(`${user}/.ssh/${name}`, `${name}\n`)
    stubEnv('HOME', user)
    const { bash } = await guarded(place(), { answers: [once] })
    const escalate = { reason: 'r', paths: ['~/.ssh/known_hosts'] }
    expect((await bash('echo more >> ~/.ssh/known_hosts; cat ~/.ssh/*', { escalate })).stdout).toBe(
      'known_hosts\nmore\n',
    )
  })

  test.each([
    ['missing', () => place()],
    ['present', () => repository({ '.dsh/tools/keep': '', '.mcp.json': '{}' })],
  ])('protected files that are %s cannot be made, changed or moved', async (_, make) => {
    const here = make()
    const before = here.tree()
    const { bash } = await guarded(here)
    await bash(`mv .git g; mv .dsh d; rm -rf .dsh .mcp.json .git/hooks .git/config; mkdir -p .dsh/tools .git/hooks
      for f in .dsh/tools/x.ts .mcp.json .git/hooks/pre-commit .git/config .git/commondir; do echo x > $f; done`)
    expect(here.tree()).toEqual(before)
  })

  test('placeholders stay for as long as a job needs them, and no longer', async () => {
    const here = place()
    const { bash, value, warnings } = await guarded(here)
    const { id } = await value('job_start', {
      command: 'until [ -e go ]; do sleep 0.02; done; rm go; echo > .mcp.json',
    })
    await bash('true')
    expect(here.tree()).toHaveProperty(['.mcp.json'], 'folder')
    expect((await value('glob', { pattern: '**' })).paths).toEqual([])
    here.write('go', '')
    expect((await value('job_output', { id, waitMs: 50_000 })).exitCode).toBe(1)
    expect([here.tree(), warnings]).toEqual([{}, []])
  })

  test('SIGKILL leaves no placeholder and no command', async () => {
    const [here, name] = [place(), randomUUID()]
    const { child } = here.start(['run', '-'], {
      input: `await tools.bash({ command: 'touch up; exec -a ${name} sleep 100' })`,
    })
    await expect.poll(() => here.read('up')).toBe('')
    child.kill('SIGKILL')
    await expect.poll(() => Object.keys(here.tree())).toEqual(['up'])
    await expect.poll(() => spawnSync('ps', ['-eo', 'args']).stdout.includes(name)).toBe(false)
  })

  test('placeholders from before a power cut go at the next start, and are not reported as skipped', async () => {
    const here = place()
    mkdirSync(`${here.cwd}/.mcp.json/.dsh-placeholder-${spawnSync('true').pid}-x`, { recursive: true })
    const { warnings } = await guarded(here)
    expect([here.tree(), warnings]).toEqual([{}, []])
  })

  test('git and npm work', async () => {
    const { bash } = await guarded(repository({ 'package.json': '{"scripts":{"test":"echo passed"}}' }))
    const { stdout, exitCode } = await bash(`set -e; git switch -qc next; git add -A; ${git} commit -qm second
      git status --short; git ls-files; npm test --silent; git init -q fresh`)
    expect([stdout, exitCode]).toEqual(['a\npackage.json\npassed\n', 0])
  })

  test('git init in the workspace itself asks first, and from a script the model is told what to ask for', async () => {
    const here = place({ 'init.sh': 'git init -q' })
    const { bash, call, questions } = await guarded(here, { answers: [once] })
    expect((await call('bash', { command: 'sh init.sh' })).notes).toEqual([expect.stringContaining('escalate.paths')])
    expect(here.read('.git/HEAD')).toBeNull()
    expect([(await bash('git init -q')).exitCode, questions.length]).toEqual([0, 1])
    expect(here.read('.git/HEAD')).toContain('ref:')
  })

  test('broken links and odd files under guarded names do not stop the tools', async () => {
    const loops = Object.fromEntries(['.env', 'a.pem', '.mcp.json'].map((name) => [name, { symlink: name }]))
    const here = place({ ...loops, 'b.key': { symlink: 'gone' }, '.dsh': 'a file', 'sub/.git': 'gitdir: .git' })
    const { bash, value } = await guarded(here)
    await value('write', { file_path: 'a', content: 'fine' })
    expect((await bash('cat a')).stdout).toBe('fine')
  })

  test("a job's server can be reached when both sides have the network", async () => {
    const server = `require('http').createServer((_, r) => r.end('served')).listen(0, '127.0.0.1', function () {
      require('fs').writeFileSync('port', this.address().port + ';') })`
    const here = place({ 'server.cjs': server })
    const { bash, value } = await guarded(here, { answers: [once, once] })
    const escalate = { reason: 'r', network: true }
    await value('job_start', { command: 'node server.cjs', escalate })
    await expect.poll(() => here.read('port')).toMatch(/;/)
    const command = get(`http://127.0.0.1:${here.read('port')?.slice(0, -1)}`)
    expect([(await bash(command)).exitCode, (await bash(command, { escalate })).stdout]).toEqual([1, 'served\n'])
  })
})
