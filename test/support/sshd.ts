// scripts/check-remote.mjs loads this too, so it must not import vitest.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { type AddressInfo, createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const program = '/usr/sbin/sshd'

/** Why no sshd can serve as a remote here, or nothing. */
export const sshdProblem =
  process.platform === 'linux' && fs.existsSync(program) ? undefined : `needs Linux with ${program} (openssh-server)`

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  await new Promise((done) => server.close(done))
  return port
}

/** A real sshd on loopback, with keys, configuration and a home of its own. `patch` is a layer that reaches it. */
export async function startSshd(ripgrep: string) {
  const home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dsh-sshd-')))
  const write = (name: string, ...lines: string[]) => {
    fs.writeFileSync(join(home, name), `${lines.join('\n')}\n`)
    return join(home, name)
  }
  for (const key of ['host', 'user']) execFileSync('ssh-keygen', ['-qt', 'ed25519', '-N', '', '-f', join(home, key)])
  // As root, sshd does not start without this empty folder, which its service would have made.
  if (process.getuid?.() === 0) fs.mkdirSync('/run/sshd', { recursive: true, mode: 0o755 })
  const port = await freePort()
  write('.bashrc', 'echo a start-up file that prints')
  const config = write(
    'sshd_config',
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${home}/host`,
    `AuthorizedKeysFile ${home}/user.pub`,
    `SetEnv HOME=${home} TMPDIR=${home}`,
    ...['PidFile none', 'StrictModes no', 'UsePAM no', 'AuthenticationMethods publickey', 'PermitUserRC no'],
  )
  const known = write('known_hosts', `[127.0.0.1]:${port} ${fs.readFileSync(join(home, 'host.pub'))}`)
  const client = write(
    'ssh_config',
    `IdentityFile ${home}/user`,
    `UserKnownHostsFile ${known}`,
    ...['IdentitiesOnly yes', 'IdentityAgent none', 'StrictHostKeyChecking yes', 'KexAlgorithms curve25519-sha256'],
  )
  const rows = { subprocess: { config: { args: ['-F', client] } }, fs: { config: { ripgrep } } }
  const sshd = spawn(program, ['-D', '-e', '-f', config], { stdio: ['ignore', 'ignore', 'pipe'] })
  const exited = once(sshd, 'exit')
  let log = ''
  await new Promise((resolve, reject) => {
    sshd.stderr.on('data', (text) => {
      log += text
      if (log.includes('Server listening')) resolve(undefined)
    })
    void exited.then(() => reject(new Error(`sshd did not start: ${log}`)))
  })
  return {
    home,
    patch: write('patch.yaml', JSON.stringify(rows)),
    url: (path: string) => `ssh://127.0.0.1:${port}${path}`,
    logins: () => log.split('Accepted publickey').length - 1,
    /** Kills the process that serves the one open connection. */
    drop() {
      const children = (pid: unknown): string[] =>
        fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean)
      const servers = (pid: unknown): string[] =>
        children(pid)
          .filter((child) => fs.readFileSync(`/proc/${child}/comm`, 'utf8').startsWith('sshd'))
          .flatMap((child) => [...servers(child), child])
      const [innermost] = servers(sshd.pid)
      process.kill(Number(innermost), 'SIGKILL')
    },
    async stop() {
      sshd.kill()
      await exited
      fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 })
    },
  }
}
