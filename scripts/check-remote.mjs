// Runs a file of cases with the built command, over an sshd on loopback. The remote is a copy of the example shop.
// Usage: node scripts/check-remote.mjs [CASES.json]
import { spawn } from 'node:child_process'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { text } from 'node:stream/consumers'
import { isDeepStrictEqual } from 'node:util'
import { rgPath } from '@vscode/ripgrep'
import { transform } from 'esbuild'

const root = join(import.meta.dirname, '..')
const file = process.argv[2] ?? join(root, 'test/fixtures/cases/tasks.json')
const support = await transform(fs.readFileSync(join(root, 'test/support/sshd.ts'), 'utf8'), { loader: 'ts' })
const { sshdProblem, startSshd } = await import(`data:text/javascript,${encodeURIComponent(support.code)}`)
if (sshdProblem) {
  console.error(`This check ${sshdProblem}.`)
  process.exit(2)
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
  const args = ['run', '-', '--json', '--mode', mode, '--remote', sshd.url(remote), '--patch', sshd.patch, ...flags]
  const variables = { PATH: process.env.PATH, HOME: top, DSH_HOME: join(top, 'home'), ...env }
  const child = spawn(process.execPath, [join(root, 'dist/cli.js'), ...args], { cwd: local, env: variables })
  child.stdin.end(code)
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr)])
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
const sshd = await startSshd(rgPath)
let passed = 0
try {
  for (const one of cases) {
    const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dsh-check-remote-')))
    const problem = await check(top, one).finally(() => fs.rmSync(top, { recursive: true, force: true }))
    if (problem === undefined) passed++
    else console.log(`FAIL ${one.name}: ${problem.slice(0, 500)}`)
  }
} finally {
  await sshd.stop()
}
console.log(`${passed} of ${cases.length} cases pass over SSH.`)
process.exitCode = passed === cases.length ? 0 : 1
