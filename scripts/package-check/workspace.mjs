import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { createServer } from 'node:http'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { checkout } from './install.mjs'

const timeoutMs = 120_000

/** What a step works with: an empty folder, a home of its own, and the installed command. */
export class Workspace {
  #disposers = []

  constructor(project) {
    const folder = fs.mkdtempSync(join(project, 'step-'))
    this.modules = join(project, 'node_modules')
    this.command = join(this.modules, '.bin/dsh')
    this.cwd = join(folder, 'work')
    // The steps share a temporary folder, and with it Node's compile cache.
    this.env = { PATH: process.env.PATH, HOME: folder, TMPDIR: join(project, 'tmp'), DSH_HOME: join(folder, 'home') }
    for (const path of [this.cwd, this.env.TMPDIR]) fs.mkdirSync(path, { recursive: true })
  }

  write(path, text) {
    const file = join(this.cwd, path)
    fs.mkdirSync(dirname(file), { recursive: true })
    fs.writeFileSync(file, text)
  }

  read(path) {
    return fs.readFileSync(join(this.cwd, path), 'utf8')
  }

  /** Writes the user's configuration. */
  configure(rows) {
    this.write('../home/config.yaml', JSON.stringify(rows))
  }

  /** Adds the protocol's reference server under the name `everything`. It runs from the checkout. */
  addMcpServer() {
    const script = join(checkout, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js')
    const mcpServers = { everything: { command: process.execPath, args: [script] } }
    this.write('../home/mcp.json', JSON.stringify({ mcpServers }))
  }

  /** Gives `{ stdout, stderr }`. If the program fails, the error has them too. */
  exec(program, args, { input = '', env } = {}) {
    const options = { cwd: this.cwd, env: { ...this.env, ...env }, timeout: timeoutMs }
    const running = promisify(execFile)(program, args, options)
    running.child.stdin.on('error', () => {}).end(input)
    return running
  }

  /** Runs the installed command, and gives its stdout. */
  async dsh(args, options) {
    return (await this.exec(this.command, args, options)).stdout
  }

  /** Runs the installed command, which must fail, and gives all that it printed. */
  async failure(args, options) {
    const ended = await this.exec(this.command, args, options).catch((error) => error)
    if (!(ended instanceof Error)) throw new Error(`dsh ${args.join(' ')} should have failed.`)
    return ended.stdout + ended.stderr
  }

  /** Runs a program, and gives its value. */
  async run(code, flags = []) {
    return JSON.parse(await this.dsh(['run', '-', '--json', ...flags], { input: code })).value
  }

  /** Starts the installed command, which is stopped when the step ends. Gives its first output. */
  async start(args) {
    const child = spawn(this.command, args, { cwd: this.cwd, env: this.env, stdio: ['ignore', 'pipe', 'ignore'] })
    const exited = once(child, 'exit')
    this.onClose(() => child.kill() && exited)
    const early = exited.then(() => Promise.reject(new Error(`dsh ${args.join(' ')} ended without any output.`)))
    return String(await Promise.race([once(child.stdout, 'data'), early]))
  }

  /** Serves on loopback until the step ends. Gives the address. */
  async serve(listener) {
    const server = createServer(listener).listen(0, '127.0.0.1')
    await once(server, 'listening')
    this.onClose(() => server.close().closeAllConnections())
    return `http://127.0.0.1:${server.address().port}`
  }

  onClose(dispose) {
    this.#disposers.unshift(dispose)
  }

  async close() {
    for (const dispose of this.#disposers) await dispose()
  }
}
