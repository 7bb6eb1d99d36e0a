// A real Temporal server on loopback, for tests, the check of the package and the benchmark.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/** Temporal's command, if it is here. scripts/install-temporal installs it. */
export const temporal = [join(import.meta.dirname, '../.temporal/bin/temporal'), 'temporal'].find(
  (program) => spawnSync(program, ['--version']).status === 0,
)

/** The server cannot be told to take any free port. */
async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

export async function startTemporal() {
  const port = await freePort()
  const home = mkdtempSync(join(tmpdir(), 'dsh-temporal-'))
  const env = { PATH: process.env.PATH, HOME: home }
  const flags = ['--headless', '--ip', '127.0.0.1', '--port', String(port), '--log-level', 'error']
  const server = spawn(temporal, ['server', 'start-dev', ...flags], { env, stdio: ['ignore', 'pipe', 'ignore'] })
  const stop = () => {
    server.kill('SIGKILL')
    rmSync(home, { recursive: true, force: true })
  }
  process.on('exit', stop)
  // It prints its address once its namespace can be used.
  await Promise.race([once(server.stdout, 'data'), once(server, 'exit')])
  if (server.exitCode !== null) throw new Error(`Temporal's server ended with ${server.exitCode}.`)
  return { address: `127.0.0.1:${port}`, stop }
}
