import { PassThrough, type Readable } from 'node:stream'
import { setTimeout as delay } from 'node:timers/promises'
import { codeOf, DshError, messageOf } from '../../kernel/index.ts'
import type { Command, Process } from '../../seams/subprocess.ts'
import type { Connection } from './connection.ts'

const queueMs = 30_000
/** How long the remote has to confirm a kill. */
const killMs = 10_000

/** The commands on one connection, of which only so many may run at once. */
export class RemoteCommands {
  readonly #connection: Connection
  readonly #limit: number
  readonly #running = new Set<Process>()
  readonly #queue = new Set<() => void>()
  #sessions = 0
  #count = 0

  constructor(connection: Connection, limit: number) {
    this.#connection = connection
    this.#limit = limit
  }

  async spawn(command: Command): Promise<Process> {
    await this.#acquire()
    try {
      const child = await start(this.#connection, String(++this.#count), command)
      const forget = (): void => {
        this.#running.delete(child)
        this.#release()
      }
      this.#running.add(child)
      child.exited.then(forget, forget)
      return child
    } catch (error) {
      this.#release()
      throw error
    }
  }

  async killAll(): Promise<void> {
    for (const child of this.#running) child.kill()
    await Promise.allSettled([...this.#running].map((child) => child.exited))
  }

  async #acquire(): Promise<void> {
    if (this.#sessions < this.#limit) return void this.#sessions++
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#queue.delete(admit)
        const fix = this.#connection.transport.advice.busy
        reject(
          new DshError('remote-busy', `${this.#limit} commands are running on the remote, which is its limit. ${fix}`),
        )
      }, queueMs)
      const admit = (): void => {
        clearTimeout(timer)
        this.#queue.delete(admit)
        resolve()
      }
      this.#queue.add(admit)
    })
  }

  #release(): void {
    const [admit] = this.#queue
    if (admit) admit()
    else this.#sessions--
  }
}

async function start(connection: Connection, id: string, command: Command): Promise<Process> {
  const { places, word, transport } = connection
  const { argv, terminal } = command
  const kind = terminal ? 'terminal' : 'plain'
  await prepare(connection, id, command)
  const size = terminal ? [terminal.columns, terminal.rows].map(String) : []
  const session = await transport.session(
    [`${places.scratch}/run`, `${places.scratch}/${id}`, word, kind, ...size],
    command,
  )
  const stdout = new PassThrough()
  const stderr = session.stderr.pipe(new PassThrough(), { end: false })
  const drained = new Promise((resolve) => session.stderr.once('close', resolve))
  stdout.once('close', () => session.stdout.destroy())
  stderr.once('close', () => session.stderr.destroy())
  const unknown = (): never => {
    throw connection.lostError(`${argv[0]} ran to its end`)
  }
  const pid = await pidFrom(session.stdout, word, stdout)
  if (pid === undefined) {
    session.kill()
    await connection.request('stat', ['/']).catch(unknown)
    const why = stderr.read() ?? transport.advice.refused
    throw new DshError('spawn-failed', `Cannot run ${argv[0]} on ${transport.address.host}: ${why}`)
  }
  const { exited, kill } = follow(session, (operation) => connection.request(operation, [id, pid, kind]), unknown)
  // A job's reader sees only its output, so that tells of a lost connection too.
  const lastWords = exited.then(() => '').catch((error) => `\n${messageOf(error)}\n`)
  void Promise.all([lastWords, drained]).then(([text]) => stderr.end(text))
  return { stdin: session.stdin, stdout, stderr, exited, kill }
}

/** The exit code of the session is not used: from SSH, 255 could be the command's, a signal or a lost connection. */
function follow(
  session: Process,
  request: (operation: string) => Promise<Buffer>,
  unknown: () => never,
): Pick<Process, 'exited' | 'kill'> {
  let over = false
  let giveUp = (): void => {}
  const unconfirmed = new Promise<never>((_, reject) => {
    giveUp = reject
  })
  const exited = Promise.race([session.exited.then(() => request('finish')), unconfirmed])
    .then((text) => (text.length > 0 ? Number(text.toString()) : null), unknown)
    .finally(() => {
      over = true
      session.kill()
    })
  function kill(): void {
    if (over) return
    over = true
    request('kill').then(session.kill, session.kill)
    void delay(killMs, undefined, { ref: false }).then(giveUp)
  }
  return { exited, kill }
}

/** The arguments go to a file on the remote, so that no shell parses them. */
async function prepare(connection: Connection, id: string, { argv, cwd, env, terminal }: Command): Promise<void> {
  const [program = ''] = argv
  const variables = Object.entries({ ...(terminal && { TERM: 'xterm-256color' }), ...env })
  const words = [cwd, ...variables.map(([name, value]) => `${name}=${value}`), ...argv]
  const refusal = (why: string): DshError =>
    new DshError('spawn-failed', `Cannot run ${program} on ${connection.transport.address.host}: ${why}.`)
  if (words.some((word) => word.includes('\0'))) throw refusal('an argument holds a NUL character')
  const input = Buffer.from(`${words.join('\0')}\0`)
  await connection.request('prepare', [id, cwd, program], { input }).catch((error) => {
    throw codeOf(error) === 'ENOENT' ? refusal(`it is not installed, or ${cwd} does not exist`) : error
  })
}

/** Reads up to the line that gives the command's pid, and pipes the rest to `output`. */
function pidFrom(stream: Readable, word: string, output: PassThrough): Promise<string | undefined> {
  const line = new RegExp(`${word} (\\d+)\\r?\\n`)
  let seen = Buffer.alloc(0)
  return new Promise((resolve) => {
    stream.once('close', () => resolve(undefined))
    stream.on('data', function look(chunk: Buffer) {
      // What a login script prints before the line is dropped, however much it is.
      seen = Buffer.concat([seen.subarray(-1000), chunk])
      const found = line.exec(seen.toString('latin1'))
      if (!found) return
      output.write(seen.subarray(found.index + found[0].length))
      stream.off('data', look).pipe(output)
      resolve(found[1])
    })
  })
}
