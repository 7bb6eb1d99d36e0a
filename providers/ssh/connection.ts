import { randomBytes } from 'node:crypto'
import { mkdtempSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { ifHostDies } from '../../base/watchdog.ts'
import { DshError } from '../../kernel/index.ts'
import type { Ssh } from '../../seams/ssh.ts'
import type { Command, Process } from '../../seams/subprocess.ts'
import { spawnLocal } from '../subprocess.ts'
import type { Address } from './address.ts'
import { runner, server } from './scripts.ts'

const maxReplyMb = 256

interface Waiting {
  resolve(output: Buffer): void
  reject(error: Error): void
  /** What may have happened, if the request changes anything. */
  effect?: string
}

/** The system's messages, in the C locale, for the codes that local files give. */
const codes = Object.entries({
  ENOENT: 'No such file or directory',
  ENOTDIR: 'Not a directory',
  EISDIR: 'Is a directory',
  EACCES: 'Permission denied',
  ELOOP: 'Too many levels of symbolic links',
})

const common = ['-e', 'none', '-o', 'BatchMode=yes', '-o', 'RemoteCommand=none', '-o', 'ControlPersist=no']
const patience = ['-o', 'ConnectTimeout=20', '-o', 'ServerAliveInterval=15']
const closeMs = 2000

const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`
const bash = (args: string[]): string => `exec bash --norc ${args.map(quote).join(' ')}`

/** One ssh connection. Its own session serves all file operations, so that they use up none of sshd's others. */
export class Connection implements Ssh {
  readonly address: Address
  /** Marks where dsh's own output begins or ends. */
  readonly word = randomBytes(16).toString('hex')
  /** Real paths on the remote, known once it is open. */
  places = { root: '', home: '', scratch: '' }
  readonly #variables: Record<string, string>
  // Not under $TMPDIR, which can be too long for the path of a socket.
  readonly #folder = mkdtempSync('/tmp/dsh-ssh-')
  readonly #cancelSweep = ifHostDies(['rm', '-rf', this.#folder])
  readonly #waiting: Waiting[] = []
  #master: Process | undefined
  #stderr = ''
  #greeted = false
  #output: Buffer | undefined
  #lost = false

  constructor(address: Address, variables: Record<string, string>) {
    this.address = address
    this.#variables = variables
  }

  async open(args: string[]): Promise<void> {
    const { url, host, path } = this.address
    const options = ['-T', '-o', 'ControlMaster=yes', ...args, ...patience]
    const master = await this.#ssh(options, ['-c', server, 'dsh', this.word], true)
    this.#master = master
    master.stdout.on(
      'data',
      splitter(this.word, this.#receive.bind(this), () => {
        this.#stderr = `It sent a reply of more than ${maxReplyMb} MB.`
        master.stdout.destroy()
        master.kill()
      }),
    )
    master.stderr.on('data', (chunk) => {
      this.#stderr = `${this.#stderr}${chunk}`.slice(-2000)
    })
    master.stdout.once('close', () => void (this.#greeted && this.#lose()))
    void Promise.all([master.exited, new Promise((done) => master.stderr.once('close', done))]).then(() => this.#lose())
    const hello = await this.request('hello', [path]).catch((error: DshError) => {
      if (error.code !== 'remote-lost') throw new DshError('usage', `Cannot work in ${url}: ${error.message}`)
      throw new DshError(
        'remote-unreachable',
        `Cannot connect to ${url}: ${this.#stderr.trim() || 'ssh gave no reason.'}\nssh must reach ${host} without asking anything, and find bash and coreutils there.`,
      )
    })
    const [root = '', home = '', scratch = ''] = hello.toString().split('\0')
    this.places = { root, home, scratch }
    await this.request('put', ['run'], { input: Buffer.from(runner) })
  }

  /** Runs one of the server's operations, and gives its output. */
  async request(
    operation: string,
    [a = '', b = '', c = '']: string[],
    { input, effect }: { input?: Uint8Array; effect?: string } = {},
  ): Promise<Buffer> {
    if (this.#lost) throw this.lostError()
    if (`${a}${b}${c}`.includes('\0')) throw new DshError('path-invalid', 'A path cannot hold a NUL character.')
    const fields = Buffer.from(`${[operation, input?.length ?? 0, a, b, c].join('\0')}\0`)
    this.#master?.stdin?.write(input ? Buffer.concat([fields, input]) : fields)
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject, effect }))
  }

  /** Runs bash in a session of its own on this connection. */
  session(args: string[], { stdin, terminal }: Command): Promise<Process> {
    // Without a ProxyCommand that fails, ssh would make a new connection where it cannot use the shared one.
    const shared = ['-o', 'ControlMaster=no', '-o', 'ProxyCommand=false', '-o', 'ClearAllForwardings=yes']
    return this.#ssh([terminal ? '-tt' : '-T', '-o', 'LogLevel=QUIET', ...shared], args, Boolean(stdin || terminal))
  }

  lostError(effect?: string): DshError {
    const lost = `The connection to ${this.address.host} was lost`
    const fix = 'To connect again, start dsh with --resume.'
    return effect
      ? new DshError(
          'outcome-unknown',
          `${lost}, so it is not known whether ${effect}. Check before repeating it. ${fix}`,
        )
      : new DshError('remote-lost', `${lost}. ${fix}`)
  }

  async close(): Promise<void> {
    const master = this.#master
    if (master) {
      const timer = setTimeout(master.kill, closeMs)
      master.stdin?.end()
      await master.exited.finally(() => clearTimeout(timer))
    }
    this.#lose()
    await rm(this.#folder, { recursive: true, force: true }).finally(this.#cancelSweep)
  }

  #ssh(options: string[], args: string[], stdin: boolean): Promise<Process> {
    const argv = ['ssh', '-S', `${this.#folder}/socket`, ...common, ...options, ...this.address.destination, bash(args)]
    return spawnLocal({ argv, cwd: process.cwd(), stdin }, this.#variables)
  }

  #receive(part: Buffer): void {
    const output = this.#output
    if (!this.#greeted) this.#greeted = true
    else if (!output) this.#output = part
    else {
      this.#output = undefined
      const waiting = this.#waiting.shift()
      const ending = part.toString()
      if (ending.startsWith('0 ')) waiting?.resolve(output)
      else waiting?.reject(failure(ending.replace(/^\d+ (dsh: line \d+: )?/, '')))
    }
  }

  #lose(): void {
    this.#lost = true
    this.#master?.kill()
    for (const { reject, effect } of this.#waiting.splice(0)) reject(this.lostError(effect))
  }
}

function failure(message: string): DshError {
  const [code = 'remote-failed'] = codes.find(([, text]) => message.endsWith(text)) ?? []
  return new DshError(code, message || 'The operation failed on the remote.')
}

/** Takes a stream's chunks, and hands on each part that `word` ends. */
function splitter(word: string, receive: (part: Buffer) => void, tooLarge: () => void): (chunk: Buffer) => void {
  const settled: Buffer[] = []
  let rest = Buffer.alloc(0)
  let partBytes = 0
  return (chunk) => {
    partBytes += chunk.length
    if (partBytes > maxReplyMb * 2 ** 20) return tooLarge()
    rest = Buffer.concat([rest, chunk])
    for (let at = rest.indexOf(word); at >= 0; at = rest.indexOf(word)) {
      receive(Buffer.concat([...settled.splice(0), rest.subarray(0, at)]))
      rest = rest.subarray(at + word.length)
      partBytes = rest.length
    }
    settled.push(rest.subarray(0, -word.length))
    rest = rest.subarray(-word.length)
  }
}
