import { execFileSync } from 'node:child_process'
import { once as emitted } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { definePlugin } from '../../../kernel/index.ts'
import { prefixOf } from '../../../tools/policy/prefixes.ts'
import { serve } from '../../support/chat-server.ts'
import { hasSandbox, installed, place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

const once = { kind: 'once' } as const
const git = 'git -c user.name=Test -c user.email=test@example.org'
const devServer = `require('http').createServer((_, r) => r.end(require(process.argv[3] ?? 'os').word ?? 'served'))
  .listen(process.argv[2], '127.0.0.1', () => require('fs').writeFileSync('/tmp/up', ''))`
const whenUp = 'until [ -e /tmp/up ]; do sleep 0.02; done'

function stubEnv(name: string, value: string) {
  vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
}

/** A server on the host's loopback, a resolver that gives its address for every name, and a rule that opens that address. */
async function site(handler: Parameters<typeof serve>[0] = (_, response) => response.end('reply')) {
  const { port } = new URL(await serve(handler))
  const lookups: string[] = []
  const resolve = async (name: string) => (lookups.push(name) ? ['127.0.0.1'] : [])
  const plugins = [definePlugin({ name: 'resolver', apply: (ctx) => ctx.provide('resolver', resolve) })]
  return { port, lookups, plugins, policy: { allow: [{ host: `127.0.0.1:${port}` }] } }
}

test('a prefix is the program and subcommand of one plain command', () => {
  const plain = ['npm install a', 'npm run build -- x', 'uv pip install a']
  expect(plain.map(prefixOf)).toEqual(['npm install', 'npm run build', 'uv pip install'])
  const others = [
    'npm i; rm a',
    'npm i && a',
    'npm i $(a)',
    'npm i `a`',
    'A=1 npm i',
    'env npm i',
    'npm i >a',
    'node -e 1',
  ]
  expect(others.filter(prefixOf)).toEqual([])
})

describe.skipIf(!hasSandbox)('the network of a session (needs bubblewrap)', () => {
  test('a package is installed, served, called and committed with one approval', async () => {
    const source = place({
      'package/package.json': '{"name":"word","version":"1.0.0"}',
      'package/index.js': 'exports.word = "marmot"',
    })
    execFileSync('tar', ['czf', 'word.tgz', 'package'], { cwd: source.cwd })
    const { port, ...options } = await site(({ url }, response) => {
      const version = { name: 'word', version: '1.0.0', dist: { tarball: `http://registry.test:${port}/word.tgz` } }
      const listing = { name: 'word', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } }
      response.end(url === '/word.tgz' ? readFileSync(`${source.cwd}/word.tgz`) : JSON.stringify(listing))
    })
    const here = place({ 'package.json': '{}', 's.cjs': devServer, '.gitignore': 'node_modules\n' })
    execFileSync('sh', ['-c', `git init -q && git add . && ${git} commit -qm first`], { cwd: here.cwd })
    const { bash, value, questions, logged } = await guarded(here, { ...options, answers: [once] })
    const install = `npm install word --no-audit --registry http://registry.test:${port}`
    expect(await bash(install)).toMatchObject({ exitCode: 0 })
    await value('job_start', { command: 'node s.cjs 3000 word' })
    expect((await bash(`${whenUp}; curl -sS localhost:3000`)).stdout).toBe('marmot')
    expect(await bash(`git switch -qc word && git add -A && ${git} commit -qm word`)).toMatchObject({ exitCode: 0 })
    expect(questions.map(({ reason }) => reason)).toEqual([expect.stringContaining('registry.test')])
    expect(logged('shell/host')).toMatchObject([{ call: questions[0]?.call.id, host: 'registry.test' }])

    const later = await guarded(here)
    expect(await later.bash(`rm -r node_modules; ${install} --offline`)).toMatchObject({ exitCode: 0 })
    expect((await later.bash('curl -s localhost:3000')).exitCode).toBe(7)
  })

  test('a grant serves one call, and a refused name is not looked up', async () => {
    const { port, lookups, ...options } = await site()
    const { bash, call, value } = await guarded(place(), { ...options, answers: [once, once] })
    await value('job_start', { command: 'sleep 100', escalate: { reason: 'r', hosts: ['b.test'] } })
    const command = `curl -s a.test:${port}; curl -sp a.test:${port}`
    expect((await bash(command, { escalate: { reason: 'r', hosts: ['a.test'] } })).stdout).toBe('replyreply')
    const { notes } = await call('bash', { command: `curl -s b.test:${port}` })
    expect([notes, lookups]).toEqual([[expect.stringMatching(/b\.test.*nobody to ask/)], ['a.test']])
  })

  test('a private address needs a rule that says so, and a deny rule wins', async () => {
    const { port, plugins } = await site()
    const policy = { allow: [{ host: '*.test' }, { host: '*.in.test', private: true }], deny: [{ host: 'no.in.test' }] }
    const { bash, questions } = await guarded(place(), { plugins, policy })
    const hosts = ['a.in.test', 'a.test', 'NO.in.test.', '127.0.0.1', '0x7f.1', '[::ffff:127.0.0.1]']
    const command = hosts.map(
      (host) => `curl -gs --noproxy '' -o /dev/null -w '%{http_code} ' 'http://${host}:${port}'`,
    )
    expect([(await bash(command.join(';'))).stdout, questions]).toEqual(['200 403 403 403 403 403 ', []])
  })

  test('waiting for the user is not part of the timeout, and a kept host lasts', async () => {
    const { port, plugins, policy } = await site()
    const here = place()
    const slow = definePlugin({
      name: 'slow',
      apply: (ctx) => void ctx.on('approval/ask', () => setTimeout(2500, { kind: 'always' } as const)),
    })
    const first = await guarded(here, { policy, plugins: [...plugins, slow] })
    expect((await first.bash(`curl -s a.test:${port}`, { timeoutMs: 2000 })).stdout).toBe('reply')
    const { bash, questions } = await guarded(here, { plugins })
    expect([(await bash(`curl -sp a.test:${port}`)).stdout, questions]).toEqual(['reply', []])
  })

  test('empty hosts stay in the sandbox, and a kept prefix covers no more than its words', async () => {
    const here = place()
    const { bash, verdict } = await guarded(here, { answers: [{ kind: 'always', scope: 'prefix' }] })
    const escalate = { reason: 'r', hosts: [] }
    expect((await bash('printenv TMPDIR', { escalate })).stdout).toBe('/tmp\n')
    expect(await verdict('bash', { command: 'printenv TMPDIR HOME', escalate })).toBe('allow')
    expect(await verdict('bash', { command: 'printenv TMPDIR; true', escalate })).toBe('ask')
    expect(await verdict('bash', { command: 'printenv TMPDIR', escalate: { reason: 'r' } })).toBe('ask')
  })

  test("an approved port answers on the host's loopback until its job ends", async () => {
    const probe = createServer().listen(0, '127.0.0.1')
    await emitted(probe, 'listening')
    const { port } = probe.address() as { port: number }
    await emitted(probe.close(), 'close')
    const { bash, value, questions } = await guarded(place({ 's.cjs': devServer }), { answers: [once] })
    const { id } = await value('job_start', { command: `node s.cjs ${port}`, expose: port })
    await bash(whenUp)
    const get = () =>
      fetch(`http://127.0.0.1:${port}`).then(
        (reply) => reply.text(),
        () => 'closed',
      )
    expect([await get(), questions.length]).toEqual(['served', 1])
    await value('job_kill', { id })
    await expect.poll(get).toBe('closed')
  })

  test("the user's own proxy is the next hop", async () => {
    stubEnv('HTTP_PROXY', await serve(({ url }, response) => response.end(`asked for ${url}`)))
    const plugins = [definePlugin({ name: 'resolver', apply: (ctx) => ctx.provide('resolver', async () => []) })]
    const { bash } = await guarded(place(), { plugins, policy: { allow: [{ host: 'a.test' }] } })
    expect((await bash('curl -s a.test/x')).stdout).toBe('asked for http://a.test/x')
  })

  test('without nsenter, commands run and the user is told', async () => {
    const here = place({
      '../bin/bash': { symlink: installed('bash') },
      '../bin/bwrap': { symlink: installed('bwrap') },
    })
    stubEnv('PATH', join(here.cwd, '../bin'))
    const { bash, warnings } = await guarded(here)
    expect([await bash('echo a'), warnings]).toMatchObject([
      { stdout: 'a\n', stderr: '' },
      [expect.stringContaining('its own loopback')],
    ])
  })
})
