import { mkdtempSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { ifHostDies } from '../../base/watchdog.ts'
import type { Command, Process } from '../../seams/subprocess.ts'
import { execBash, type Transport } from '../remote/transport.ts'
import { spawnLocal } from '../subprocess.ts'
import type { Address } from './address.ts'

const common = ['-e', 'none', '-o', 'BatchMode=yes', '-o', 'RemoteCommand=none', '-o', 'ControlPersist=no']
const patience = ['-o', 'ConnectTimeout=20', '-o', 'ServerAliveInterval=15']

/** One ssh connection, which all sessions share through its control socket. */
export class SshTransport implements Transport {
  readonly address: Address
  readonly advice: Transport['advice']
  readonly #args: string[]
  readonly #variables: Record<string, string>
  // Not under $TMPDIR, which can be too long for the path of a socket.
  readonly #folder = mkdtempSync('/tmp/dsh-ssh-')
  readonly #cancelSweep = ifHostDies(['rm', '-rf', this.#folder])

  constructor(address: Address, args: string[], variables: Record<string, string>) {
    this.address = address
    this.#args = args
    this.#variables = variables
    this.advice = {
      unreachable: `ssh must reach ${address.host} without asking anything, and find bash and coreutils there.`,
      refused: "sshd refused a session. Set maxSessions in the subprocess row to sshd's MaxSessions.",
      busy: 'Stop a job or close a terminal, or raise MaxSessions in sshd and maxSessions in the subprocess row.',
    }
  }

  connect(args: string[]): Promise<Process> {
    return this.#ssh(['-T', '-o', 'ControlMaster=yes', ...this.#args, ...patience], args, true)
  }

  session(args: string[], { stdin, terminal }: Command): Promise<Process> {
    // Without a ProxyCommand that fails, ssh would make a new connection where it cannot use the shared one.
    const shared = ['-o', 'ControlMaster=no', '-o', 'ProxyCommand=false', '-o', 'ClearAllForwardings=yes']
    return this.#ssh([terminal ? '-tt' : '-T', '-o', 'LogLevel=QUIET', ...shared], args, Boolean(stdin || terminal))
  }

  /** Call it once the connection has ended. */
  close(): Promise<void> {
    return rm(this.#folder, { recursive: true, force: true }).finally(this.#cancelSweep)
  }

  #ssh(options: string[], args: string[], stdin: boolean): Promise<Process> {
    const socket = `${this.#folder}/socket`
    const argv = ['ssh', '-S', socket, ...common, ...options, ...this.address.destination, execBash(args)]
    return spawnLocal({ argv, cwd: process.cwd(), stdin }, this.#variables)
  }
}
