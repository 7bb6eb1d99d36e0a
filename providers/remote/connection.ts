import { randomBytes } from 'node:crypto'
import { DshError } from '../../kernel/index.ts'
import type { Remote } from '../../seams/remote.ts'
import type { Process } from '../../seams/subprocess.ts'
import { runner, server as serverScript } from './scripts.ts'
import type { Transport } from './transport.ts'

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

const closeMs = 2000

/** The bash on a remote that serves all file operations, so that they take no more than one session between them. */
export class Connection implements Remote {
  readonly transport: Transport
  /** Marks where dsh's own output begins or ends. */
  readonly word = randomBytes(16).toString('hex')
  /** Real paths on the remote, known once it is open. */
  places = { root: '', home: '', scratch: '' }
  readonly #waiting: Waiting[] = []
  #server: Process | undefined
  #stderr = ''
  #greeted = false
  #output: Buffer | undefined
  #lost = false

  constructor(transport: Transport) {
    this.transport = transport
  }

  async open(): Promise<void> {
    const { url, path } = this.transport.address
    const server = await this.transport.connect(['-c', serverScript, 'dsh', this.word])
    this.#server = server
    server.stdout.on(
      'data',
      splitter(this.word, this.#receive.bind(this), () => {
        this.#stderr = `It sent a reply of more than ${maxReplyMb} MB.`
        server.stdout.destroy()
        server.kill()
      }),
    )
    server.stderr.on('data', (chunk) => {
      this.#stderr = `${this.#stderr}${chunk}`.slice(-2000)
    })
    server.stdout.once('close', () => void (this.#greeted && this.#lose()))
    void Promise.all([server.exited, new Promise((done) => server.stderr.once('close', done))]).then(() => this.#lose())
    const hello = await this.request('hello', [path]).catch((error: DshError) => {
      if (error.code !== 'remote-lost') throw new DshError('usage', `Cannot work in ${url}: ${error.message}`)
      throw new DshError(
        'remote-unreachable',
        `Cannot connect to ${url}: ${this.#stderr.trim() || 'No reason was given.'}\n${this.transport.advice.unreachable}`,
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
    this.#server?.stdin?.write(input ? Buffer.concat([fields, input]) : fields)
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject, effect }))
  }

  lostError(effect?: string): DshError {
    const lost = `The connection to ${this.transport.address.host} was lost`
    const fix = 'To connect again, start dsh with --resume.'
    return effect
      ? new DshError(
          'outcome-unknown',
          `${lost}, so it is not known whether ${effect}. Check before repeating it. ${fix}`,
        )
      : new DshError('remote-lost', `${lost}. ${fix}`)
  }

  async close(): Promise<void> {
    const server = this.#server
    if (server) {
      const timer = setTimeout(server.kill, closeMs)
      server.stdin?.end()
      await server.exited.finally(() => clearTimeout(timer))
    }
    this.#lose()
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
    this.#server?.kill()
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
