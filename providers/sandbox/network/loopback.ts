// A loopback that several commands share.
//
// A holder process keeps a network namespace alive, and each command joins it through `nsenter` before it is confined.
// A socket stays in the namespace where it was made, whoever holds it. So a short-lived Node process listens in there
// and hands its socket to dsh, which serves the proxy on it. To expose a port, a socket is handed the other way.
import { type ChildProcess, execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer, type Server } from 'node:net'
import { promisify } from 'node:util'
import { DshError, messageOf } from '../../../kernel/index.ts'

export interface Loopback {
  /** What to put before a command so that it runs on this loopback. */
  enter: string[]
  /** Listens on this loopback. */
  listener: Server
  /** Resolves once the holder has gone. */
  ended: Promise<unknown>
  close(): Promise<void>
}

const handOver = `const server = require('net').createServer()
server.listen(0, '127.0.0.1', () => process.send(process.ppid, server, () => process.exit()))`

/** A dev server may listen on either loopback address, so both are tried. */
const relay = `const addresses = [{ address: '127.0.0.1', family: 4 }, { address: '::1', family: 6 }]
const lookup = (name, options, done) => done(null, addresses)
process.on('disconnect', () => process.exit()).on('message', (port, server) => {
  server.on('connection', (outer) => {
    outer.allowHalfOpen = true
    const inner = require('net').connect({ host: 'localhost', port, lookup, autoSelectFamily: true, allowHalfOpen: true })
    outer.on('error', () => inner.destroy()).pipe(inner).on('error', () => outer.destroy()).pipe(outer)
  })
  process.send('ready')
})`

/** The holder waits on a pipe from this process, so it ends with it, even after SIGKILL. */
export async function openLoopback(path: string | undefined): Promise<Loopback> {
  const namespaces = ['--unshare-user', '--unshare-net', '--cap-drop', 'ALL', '--dev-bind', '/', '/']
  const script = ['/bin/sh', '-c', '"$0" -e "$1" && read -r line', process.execPath, handOver]
  const holder = start(['bwrap', ...namespaces, ...script], path)
  const ended = new Promise((resolve) => holder.on('exit', resolve).on('error', resolve))
  const [pid, listener] = (await firstMessage(holder)) as [number, Server]
  const joining = ['--target', String(pid), '--user', '--net', '--preserve-credentials', '--']
  async function close(): Promise<void> {
    listener.close()
    holder.stdin?.end()
    await ended
  }
  try {
    await promisify(execFile)('nsenter', [...joining, '/bin/sh', '-c', ':'], { env: { PATH: path }, cwd: '/' })
  } catch (error) {
    await close()
    throw error
  }
  return { enter: ['nsenter', ...joining], listener, ended, close }
}

/** Makes a port of the shared loopback answer on the host's loopback too, until the returned function is called. */
export async function exposePort({ enter }: Loopback, port: number, path: string | undefined): Promise<() => void> {
  const server = createServer()
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening')
    const child = start([...enter, process.execPath, '-e', relay], path)
    child.send(port, server)
    await firstMessage(child)
    return () => void child.kill()
  } catch (error) {
    throw new DshError('expose-failed', `Cannot expose port ${port} (${messageOf(error)}). Choose another port.`)
  } finally {
    server.close()
  }
}

function start([program = '', ...args]: string[], path: string | undefined): ChildProcess {
  return spawn(program, args, {
    cwd: '/',
    env: { PATH: path },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore', 'ipc'],
  })
}

function firstMessage(child: ChildProcess): Promise<unknown[]> {
  child.stdin?.on('error', () => {})
  return new Promise((resolve, reject) => {
    child.once('message', (...message) => resolve(message)).on('error', reject)
    child.once('exit', (code) => reject(new Error(`${child.spawnfile} exited with ${code}`)))
  })
}
