// What every execution world must do, against this machine, a real sshd, and E2B's real SDK on a stand-in.
import fs from 'node:fs'
import { join } from 'node:path'
import { rgPath } from '@vscode/ripgrep'
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { collect } from '../../../base/process-output.ts'
import { start } from '../../../presets/start.ts'
import { parseAddress } from '../../../providers/ssh/address.ts'
import type { Command, Process } from '../../../seams/subprocess.ts'
import { e2bProblem, startE2b } from '../../support/e2b/index.ts'
import { open } from '../../support/harness.ts'
import { isAlive, type Place, place, root, shop } from '../../support/place.ts'
import { sshdProblem, startSshd } from '../../support/sshd.ts'

let sshd: Awaited<ReturnType<typeof startSshd>>
let e2b: Awaited<ReturnType<typeof startE2b>>
beforeAll(async () => {
  if (!sshdProblem) sshd = await startSshd(rgPath)
  if (e2bProblem) return
  e2b = await startE2b(rgPath)
  for (const [name, value] of Object.entries(e2b.env)) vi.stubEnv(name, value)
})
afterAll(async () => {
  vi.unstubAllEnvs()
  await Promise.all([sshd?.stop(), e2b?.stop()])
})

/** `sign` is a variable that only the remote sets, with a part of its value. */
const remotes = [
  {
    name: 'over ssh',
    problem: sshdProblem,
    server: () => sshd,
    home: () => sshd.home,
    logins: () => sshd.logins(),
    sign: { variable: 'SSH_CLIENT', value: () => '127.0.0.1' },
  },
  {
    name: 'in E2B',
    problem: e2bProblem,
    server: () => e2b,
    home: () => String(e2b.machines.at(-1)?.home),
    logins: () => e2b.machines.length,
    sign: { variable: 'E2B_SANDBOX_ID', value: () => String(e2b.machines.at(-1)?.id) },
  },
]

const settingsFor = (server: typeof sshd | typeof e2b, { cwd }: Place) => ({
  remote: server.url(cwd),
  patch: [server.patch],
})
const { signal } = new AbortController()
const odd = `-é 'a' "b" $(touch made) \`touch made\` \\ *\n;%`

async function world(here: Place, options: object) {
  const only = ['secrets', 'subprocess', 'fs']
  const harness = await start({ cwd: here.cwd, home: here.home, only, onWarning() {}, ...options })
  onTestFinished(harness.dispose)
  const { spawn } = harness.service('subprocess')
  const bash = (script: string, more?: Partial<Command>) =>
    spawn({ argv: ['bash', '--norc', '-c', script], cwd: here.cwd, ...more })
  return { files: harness.service('fs'), spawn, bash, at: (name: string) => join(here.cwd, name), harness }
}

async function finish(starting: Promise<Process>, options?: { timeoutMs: number }) {
  const { stdout, stderr, ...rest } = await collect(await starting, options)
  return { stdout: stdout.toString(), stderr: stderr.toString(), ...rest }
}

async function pidIn(here: Place, name: string) {
  await expect.poll(() => here.read(name) ?? '').toMatch(/\d\n/)
  return Number(here.read(name))
}

for (const remote of [undefined, ...remotes]) {
  describe.skipIf(remote?.problem)(remote ? `${remote.name} ${remote.problem ?? ''}` : 'on this machine', () => {
    const enter = (here: Place) => world(here, remote ? settingsFor(remote.server(), here) : {})

    test('files keep their bytes, names, modes and links', async () => {
      const here = place({ 'run.sh': 'old', 'a/b/c.txt': 'Needle\r\n', '.gitignore': 'out', out: 'needle' })
      const { files, at } = await enter(here)
      const bytes = Buffer.from(Array.from({ length: 700_000 }, (_, index) => index % 251))
      await files.write(at(`new/${odd}`), bytes)
      expect(fs.readFileSync(at(`new/${odd}`)).equals(bytes)).toBe(true)
      expect((await files.read(at(`new/${odd}`))).equals(bytes)).toBe(true)
      await expect(files.write(at('run.sh/under'), bytes)).rejects.toThrow()
      await expect(files.write(at('a'), bytes)).rejects.toThrow()

      fs.chmodSync(at('run.sh'), 0o751)
      const reader = fs.openSync(at('run.sh'), 'r')
      await files.write(at('run.sh'), Buffer.alloc(0))
      expect(fs.readFileSync(reader, 'utf8')).toBe('old')
      fs.closeSync(reader)
      expect(await files.stat(at('run.sh'))).toMatchObject({ kind: 'file', size: 0, mode: 0o751 })
      await files.write(at('run.sh'), Buffer.from('x'), 0o600)
      fs.linkSync(at('run.sh'), at('twin'))
      await files.write(at('run.sh'), Buffer.from('both'))
      expect(here.tree().twin).toBe('100600 both')
      const reads = await Promise.all(Array.from({ length: 64 }, (_, n) => files.read(at(n % 2 ? 'twin' : 'out'))))
      expect(reads.join('')).toBe('needleboth'.repeat(32))

      for (const [name, target] of Object.entries({ deep: 'a/b', dangling: 'no/where', loop: 'loop' }))
        await files.link(at(name), target)
      expect([await files.readLink(at('deep')), (await files.stat(at('deep')))?.kind]).toEqual(['a/b', 'link'])
      expect(await Promise.all(['deep/../x', 'dangling', 'twin/x', '~'].map(files.realPath))).toEqual([
        ...['a/x', 'no/where', 'twin/x'].map(at),
        fs.realpathSync(files.home),
      ])
      await expect(files.realPath('loop')).rejects.toMatchObject({ code: 'link-loop' })
      await expect(files.read(at('deep'))).rejects.toMatchObject({ code: 'ELOOP' })
      await expect(files.read(at('none'))).rejects.toMatchObject({ code: 'ENOENT' })
      expect([await files.stat(at('none')), await files.stat(at('twin/x'))]).toEqual([undefined, undefined])

      await files.makeFolder(at('empty'), 0o710)
      expect(await files.stat(at('empty'))).toMatchObject({ kind: 'folder', mode: 0o710 })
      for (const name of ['empty', 'a', 'deep', 'none', 'twin']) await files.remove(at(name))
      expect(fs.readdirSync(here.cwd).sort().join(' ')).toBe('.gitignore a dangling loop new out run.sh')
      expect((await files.list(here.cwd, signal)).sort()).toEqual(
        ['.gitignore', 'a/b/c.txt', `new/${odd}`, 'run.sh'].map(at),
      )
      expect(
        await files.search({ pattern: 'needle', path: here.cwd, ignoreCase: true, keep: () => true }, signal),
      ).toEqual([{ path: at('a/b/c.txt'), line: 1, text: 'Needle' }])
    })

    test('commands take arguments as data, and give their output and how they ended', async () => {
      const here = place({ [`${odd}/x`]: '' })
      const { spawn, bash, at } = await enter(here)
      const quotes = "'".repeat(100_000)
      expect((await finish(spawn({ argv: ['printf', '%s|', odd, '', quotes], cwd: here.cwd }))).stdout).toBe(
        `${odd}||${quotes}|`,
      )
      expect(
        await finish(
          bash('cat; printf %s "$PWD"; printf %s "$ODD" >&2; exit 255', { cwd: at(odd), env: { ODD: odd } }),
        ),
      ).toEqual({ exitCode: 255, stdout: at(odd), stderr: odd, timedOut: false })
      expect(here.read('made')).toBeNull()
      expect((await finish(bash('exit 137'))).exitCode).toBe(137)
      expect(await finish(bash('kill -9 $$'))).toMatchObject({ exitCode: null, stderr: '' })
      const cat = await bash('cat', { stdin: true })
      cat.stdin?.end('in\0put')
      expect((await collect(cat)).stdout.toString()).toBe('in\0put')
      const binary = await collect(await bash(String.raw`printf '\377\0\303'; printf '\376' >&2`))
      expect([binary.stdout.toString('hex'), binary.stderr.toString('hex')]).toEqual(['ff00c3', 'fe'])
      expect((await finish(bash('head -c 5000000 /dev/zero'))).stdout.length).toBe(5_000_000)
      await expect(spawn({ argv: ['no-such-program'], cwd: here.cwd })).rejects.toThrow('not installed')
      await expect(bash(':', { cwd: at('none') })).rejects.toMatchObject({ code: 'spawn-failed' })
      const many = await Promise.all(Array.from({ length: 24 }, (_, n) => finish(bash(`sleep 0.1; exit ${n}`))))
      expect(many.map(({ exitCode }) => exitCode)).toEqual([...many.keys()])
    })

    test('nothing outlives an exit, a time-out or the harness', async () => {
      const here = place()
      const { bash, harness } = await enter(here)
      expect((await finish(bash('sleep 60 & echo $! > left'))).exitCode).toBe(0)
      const slow = await bash('sleep 60 & echo $! > slow; wait')
      await bash('sleep 60 & echo $! > running; wait')
      const [left, timed, running] = await Promise.all(['left', 'slow', 'running'].map((name) => pidIn(here, name)))
      expect(await collect(slow, { timeoutMs: 1 })).toMatchObject({ exitCode: null, timedOut: true })
      await expect.poll(() => [left, timed, running].map((pid) => isAlive(Number(pid)))).toEqual([false, false, true])
      await harness.dispose()
      await expect.poll(() => isAlive(Number(running))).toBe(false)
    })

    test('a terminal has its size, takes Ctrl-C, and takes its jobs with it', async () => {
      const here = place()
      const { spawn } = await enter(here)
      const terminal = { columns: 101, rows: 37 }
      const shell = await spawn({ argv: ['bash', '--norc', '-i'], cwd: here.cwd, stdin: true, terminal })
      let screen = ''
      shell.stdout.on('data', (text) => {
        screen += text
      })
      shell.stdin?.write("sleep 60 & echo $! > job; sh -c 'echo $$ > front; exec sleep 60'\n")
      const [job, front] = [await pidIn(here, 'job'), await pidIn(here, 'front')]
      shell.stdin?.write('\x03')
      await expect.poll(() => isAlive(front)).toBe(false)
      shell.stdin?.write('stty size\n')
      await expect.poll(() => screen).toContain('37 101')
      shell.kill()
      expect(await shell.exited).toBeNull()
      await expect.poll(() => isAlive(job)).toBe(false)
    })
  })
}

test('an address that ssh could take for an option is refused', () => {
  for (const bad of ['ssh://-oX=y/a', 'ssh://-u@host/a', 'ssh://host', 'host:/a', 'ssh://host:0/a', 'ssh://a b/c', ''])
    expect(() => parseAddress(bad)).toThrow('--remote takes')
  expect(parseAddress('ssh://me@[::1]:2200/~/my%20work/')).toMatchObject({
    destination: ['-l', 'me', '-p', '2200', '--', '::1'],
    path: '~/my work',
  })
})

test.skipIf(sshdProblem)('ssh says what is missing: a known host, the folder or ripgrep', async () => {
  const here = place()
  const layer = (rows: object) => here.write('../layer.yaml', JSON.stringify(rows))
  const args = ['-F', join(sshd.home, 'ssh_config'), '-o', 'UserKnownHostsFile=/dev/null']
  await expect(
    world(here, { ...settingsFor(sshd, here), patch: [layer({ subprocess: { config: { args } } })] }),
  ).rejects.toThrow(/Cannot connect.*Host key verification failed/s)
  await expect(world(here, { ...settingsFor(sshd, here), remote: sshd.url('/no/such') })).rejects.toThrow(
    'Cannot work in',
  )
  const { files } = await world(here, {
    ...settingsFor(sshd, here),
    patch: [sshd.patch, layer({ fs: { config: { ripgrep: 'no-rg' } } })],
  })
  await expect(files.list(here.cwd, signal)).rejects.toThrow('needs ripgrep on the remote')
})

for (const { name, problem, server, home, logins, sign } of remotes) {
  describe.skipIf(problem)(`a remote ${name} ${problem ?? ''}`, () => {
    const over = (there: Place) => settingsFor(server(), there)

    // scripts/check-remote.mjs runs all the cases.
    test('runs a terminal, a job and every fifth case of tasks.json on one connection', async () => {
      const cases = join(root, 'test/fixtures/cases')
      const [here, there, before] = [place(), place(), logins()]
      const dsh = await open(here, { ...over(there), mode: 'full-access' })
      const { value } = await dsh.run(`const { id } = await tools.terminal_open({})
      const job = await tools.job_start({ command: 'echo $${sign.variable}; exit 3' })
      const { output } = await tools.terminal_send({ id, text: 'echo $${sign.variable}', waitMs: 20000 })
      await tools.terminal_close({ id })
      return [output, (await tools.job_output({ id: job.id, waitMs: 20000 })).stdout]`)
      expect(value).toEqual(Array(2).fill(expect.stringContaining(sign.value())))
      const all = JSON.parse(fs.readFileSync(join(cases, 'tasks.json'), 'utf8'))
      for (const { name, code, expect: wanted } of all.filter((_: unknown, index: number) => index % 5 === 0)) {
        for (const entry of fs.readdirSync(there.cwd)) fs.rmSync(join(there.cwd, entry), { recursive: true })
        fs.cpSync(shop, there.cwd, { recursive: true })
        const agent = await dsh.harness.service('agents').create(dsh.harness.service('sessions').create())
        const { outcome } = await dsh.harness.service('programs').run(agent, { code }, signal).finally(agent.dispose)
        expect(outcome.error, name).toBeUndefined()
        if ('value' in wanted) expect(outcome.value, name).toEqual(wanted.value)
        for (const [path, content] of Object.entries(wanted.files ?? {})) expect(there.read(path), name).toBe(content)
      }
      expect([here.tree(), logins() - before]).toEqual([{}, 1])
    })

    test('that drops leaves outcomes unknown and no process behind', async () => {
      const here = place({ 'a.txt': 'old' })
      const { files, bash, at } = await world(here, over(here))
      const command = finish(bash('sleep 60 & echo $! > pid; wait')).catch((error) => error.code)
      const pid = await pidIn(here, 'pid')
      server().drop()
      const attempts = [files.write(at('a.txt'), Buffer.from('new')), files.read(at('a.txt'))]
      expect(await Promise.all([command, ...attempts.map((attempt) => attempt.catch((error) => error.code))])).toEqual([
        'outcome-unknown',
        'outcome-unknown',
        'remote-lost',
      ])
      await expect(bash(':')).rejects.toMatchObject({ code: 'remote-lost' })
      await expect.poll(() => isAlive(pid)).toBe(false)
      await expect.poll(() => fs.readdirSync(home()).filter((name) => name.startsWith('dsh-remote'))).toEqual([])
    })

    test('is under policy, and a dry run changes neither side', async () => {
      const here = place({ 'a.txt': 'word local' })
      const there = place({
        'a.txt': 'word remote',
        '.env': 'word',
        'ca.pem': 'BEGIN CERTIFICATE',
        '.dsh': { symlink: 'own' },
      })
      const before = [here.tree(), there.tree()]
      const dry = await open(here, { ...over(there), dryRun: true })
      const { value } = await dry.run(`await tools.write({ file_path: 'b.txt', content: 'word new' })
      return JSON.stringify(await tools.grep({ pattern: 'word' })).match(/word( \\w+)?/g)`)
      expect(value).toEqual(['word remote', 'word new'])
      const dsh = await open(here, over(there))
      const denied = await dsh.run(`return Promise.all([
      tools.bash({ command: 'touch x' }),
      ...['.env', 'ca.pem', '~/.ssh/config'].map((file_path) => tools.read({ file_path })),
      ...['.git/hooks/x', 'own/x'].map((file_path) => tools.write({ file_path, content: '' })),
    ].map((call) => call.catch((error) => error.message.match(/unconfined|secret|protected/)?.[0])))`)
      expect(denied.value).toEqual(['unconfined', 'secret', 'secret', 'secret', 'protected', 'protected'])
      expect([here.tree(), there.tree()]).toEqual(before)
    })

    test('is where its session is resumed and undone', async () => {
      const [here, there] = [place({ 'a.txt': 'new' }), place({ 'a.txt': 'old' })]
      const dsh = await open(here, { ...over(there), mode: 'full-access' })
      await dsh.run(`await tools.read({ file_path: 'a.txt' })
      await tools.write({ file_path: 'a.txt', content: 'new' })
      await tools.write({ file_path: 'sub/b.txt', content: 'b' })
      await tools.bash({ command: 'touch shell' })`)
      await dsh.close()
      here.write('../home/config.yaml', fs.readFileSync(server().patch))
      const local = (await open(here)).harness.service('sessions')
      expect(() => local.open(dsh.id)).toThrow(`works in ${server().url(there.cwd)}`)
      const input = `return (await tools.read({ file_path: 'sub/b.txt' })).content`
      expect(await here.json(['run', '-', '--resume', dsh.id], { input })).toMatchObject({ value: 'b' })
      const undone = await here.json(['undo'])
      expect(undone).toMatchObject({ restored: ['a.txt'], removed: ['sub/b.txt'] })
      expect(undone.remaining[0]).toContain('What the shell changed was not recorded')
      expect([here.read('a.txt'), there.read('a.txt'), Object.keys(there.tree())]).toEqual([
        'new',
        'old',
        ['a.txt', 'shell'],
      ])
    })
  })
}
