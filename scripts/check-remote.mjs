// Runs a file of cases with the built command, over an sshd on loopback or, with --e2b, through E2B's SDK and a
// stand-in on loopback. The remote is a copy of the example shop.
// Usage: node scripts/check-remote.mjs [--e2b] [CASES.json]
import { spawn } from 'node:child_process'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { text } from 'node:stream/consumers'
import { isDeepStrictEqual, parseArgs } from 'node:util'
import { rgPath } from '@vscode/ripgrep'
import { build } from 'esbuild'

const root = join(import.meta.dirname, '..')
const { values, positionals } = parseArgs({ options: { e2b: { type: 'boolean' } }, allowPositionals: true })
const file = positionals[0] ?? join(root, 'test/fixtures/cases/tasks.json')
const { e2bProblem, startE2b, sshdProblem, startSshd } = await load(values.e2b ? 'e2b/index.ts' : 'sshd.ts')
if (e2bProblem ?? sshdProblem) {
  console.error(`This check ${e2bProblem ?? sshdProblem}.`)
  process.exit(2)
}

/** Imports a module of test/support, also on a Node that cannot run TypeScript. */
async function load(name) {
  // A module that is made from text cannot find a package by its name.
  const byUrl = {
    name: 'packages by URL',
    setup: ({ onResolve }) =>
      onResolve({ filter: /^[@\w]/ }, ({ path }) => ({ path: import.meta.resolve(path), external: true })),
  }
  const entryPoints = [join(root, 'test/support', name)]
  const { outputFiles } = await build({ entryPoints, bundle: true, format: 'esm', write: false, plugins: [byUrl] })
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`)
}

function put(path, content) {
  fs.mkdirSync(dirname(path), { recursive: true })
  if (content.symlink) fs.symlinkSync(content.symlink, path)
  else fs.writeFileSync(path, typeof content === 'string' ? content : Buffer.from(content.base64, 'base64'))
}

/** What is wrong with one case, if anything. */
async function check(top, { code, files = {}, mode = 'full-access', flags = [], env, expect: wanted }) {
  const [local, remote] = [join(top, 'local'), join(top, 'remote')]
  fs.mkdirSync(local)
  fs.cpSync(join(root, 'examples/eval/shop'), remote, { recursive: true })
  for (const [name, content] of Object.entries(files)) put(join(remote, name), content)
  const args = ['run', '-', '--json', '--mode', mode, '--remote', server.url(remote), '--patch', server.patch, ...flags]
  const variables = { PATH: process.env.PATH, HOME: top, DSH_HOME: join(top, 'home'), ...env, ...server.env }
  const child = spawn(process.execPath, [join(root, 'dist/cli.js'), ...args], { cwd: local, env: variables })
  child.stdin.end(code)
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr)])
  if (server.states?.().includes('running')) return 'A sandbox was left running.'
  if (stdout === '') return stderr
  const { ok, value, logs, error } = JSON.parse(stdout)
  if (ok !== !wanted.error) return error?.message ?? 'It did not fail.'
  if ('value' in wanted && !isDeepStrictEqual(value, wanted.value)) return `The value is ${JSON.stringify(value)}.`
  if (wanted.logs && !isDeepStrictEqual(logs, wanted.logs)) return `The logs are ${JSON.stringify(logs)}.`
  const { kind = error?.kind, line = error?.line, mentions = '' } = wanted.error ?? {}
  if (![kind].flat().includes(error?.kind) || line !== error?.line || !new RegExp(mentions, 'i').test(error?.message))
    return `The error is ${JSON.stringify(error)}.`
  for (const [name, content] of Object.entries(wanted.files ?? {})) {
    const path = join(remote, name)
    const found = fs.existsSync(path) ? fs.readFileSync(path, content?.base64 ? 'base64' : 'utf8') : null
    if (found !== (content?.base64 ?? content)) return `${name} is ${JSON.stringify(found)}.`
  }
  return fs.readdirSync(local).length > 0 ? 'The local folder was written to.' : undefined
}

const cases = JSON.parse(fs.readFileSync(file, 'utf8'))
const server = await (startE2b ?? startSshd)(rgPath)
let passed = 0
try {
  for (const one of cases) {
    const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dsh-check-remote-')))
    const problem = await check(top, one).finally(() => fs.rmSync(top, { recursive: true, force: true }))
    if (problem === undefined) passed++
    else console.log(`FAIL ${one.name}: ${problem.slice(0, 500)}`)
  }
} finally {
  await server.stop()
}
console.log(`${passed} of ${cases.length} cases pass ${values.e2b ? "through E2B's SDK" : 'over SSH'}.`)
process.exitCode = passed === cases.length ? 0 : 1
