import { spawn, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'

export const root = join(import.meta.dirname, '../..')
/** The workspace of the cases in fixtures/cases, and of the shipped eval suite. */
export const shop = join(root, 'examples/eval/shop')
export const cli = join(root, 'dist/cli.js')
export const hasIsolatedVm = Number.parseInt(process.versions.node, 10) >= 22
export const engines = hasIsolatedVm ? (['isolated-vm', 'quickjs'] as const) : (['quickjs'] as const)
export const installed = (program: string) =>
  spawnSync('sh', ['-c', `command -v ${program}`])
    .stdout.toString()
    .trim()
export const hasSandbox = spawnSync('bwrap', ['--unshare-all', '--ro-bind', '/', '/', 'true']).status === 0

export type Content = string | Buffer | { base64: string } | { symlink: string }
export type Place = ReturnType<typeof place>

/** A workspace and a home that last for one test, and the built command to run in them. */
export function place(files: Record<string, Content> = {}, copyOf?: string) {
  const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dsh-test-')))
  const [cwd, home] = [join(top, 'work'), join(top, 'home')]
  onTestFinished(() => fs.rmSync(top, { recursive: true, force: true, maxRetries: 5 }))
  fs.mkdirSync(cwd)
  if (copyOf) fs.cpSync(copyOf, cwd, { recursive: true })

  /** `../home/NAME` is in the home. */
  function write(name: string, content: Content) {
    const file = join(cwd, name)
    fs.mkdirSync(dirname(file), { recursive: true })
    if (typeof content === 'string' || Buffer.isBuffer(content)) fs.writeFileSync(file, content)
    else if ('symlink' in content) fs.symlinkSync(content.symlink, file)
    else fs.writeFileSync(file, Buffer.from(content.base64, 'base64'))
    return file
  }

  const read = (name: string, encoding: BufferEncoding = 'utf8') =>
    fs.existsSync(join(cwd, name)) ? fs.readFileSync(join(cwd, name), encoding) : null

  /** Every entry of the workspace, with its mode and bytes. */
  function tree() {
    const describe = (name: string) => {
      const stat = fs.lstatSync(join(cwd, name))
      if (stat.isSymbolicLink()) return `link ${fs.readlinkSync(join(cwd, name))}`
      return stat.isFile() ? `${stat.mode.toString(8)} ${read(name, 'latin1')}` : 'folder'
    }
    const under = (folder: string): string[] =>
      fs
        .readdirSync(join(cwd, folder), { withFileTypes: true })
        .flatMap((entry) => [join(folder, entry.name), ...(entry.isDirectory() ? under(join(folder, entry.name)) : [])])
    return Object.fromEntries(under('.').map((name) => [name, describe(name)]))
  }

  const env = (extra: Record<string, string> = {}) =>
    ({ ...process.env, DSH_HOME: home, ...extra }) as Record<string, string>

  function start(args: string[], options: { input?: string; env?: Record<string, string> } = {}) {
    const child = spawn(process.execPath, [cli, ...args], { cwd, env: env(options.env) })
    onTestFinished(() => void child.kill('SIGKILL'))
    const output = { stdout: '', stderr: '' }
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text
      })
    }
    child.stdin.on('error', () => {}).end(options.input ?? '')
    const done = new Promise<{ code: number | null } & typeof output>((resolve) =>
      child.on('close', (code) => resolve({ code, ...output })),
    )
    return { child, output, done }
  }

  const dsh = (...call: Parameters<typeof start>) => start(...call).done

  async function json(args: string[], options?: Parameters<typeof start>[1]) {
    const { stdout, stderr } = await dsh([...args, '--json'], options)
    if (stdout === '') throw new Error(`dsh ${args.join(' ')} printed nothing: ${stderr}`)
    return JSON.parse(stdout)
  }

  for (const [name, content] of Object.entries(files)) write(name, content)
  return { cwd, home, write, read, tree, env, start, dsh, json }
}

/** Puts a committed log in the home, as if it had been written in this workspace. */
export function copyLog({ home, cwd }: Place, name: string) {
  fs.cpSync(join(root, 'test/fixtures/logs', name), home, { recursive: true })
  const id = '0123456789ab'
  const file = join(home, 'sessions', `${id}.jsonl`)
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('"cwd":"/work"', `"cwd":${JSON.stringify(cwd)}`))
  return id
}

/** A log as an older release wrote it, which a test can alter without breaking a checksum. */
export function withoutSums(log: string) {
  return log.replace(/,"sum":"\w{8}"\}$/gm, '}')
}

export function isAlive(pid: number) {
  const state = spawnSync('ps', ['-o', 'stat=', '-p', String(pid)])
    .stdout.toString()
    .trim()
  return state !== '' && !state.startsWith('Z')
}
