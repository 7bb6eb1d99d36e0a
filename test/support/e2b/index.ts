// A stand-in for E2B on loopback, for the real SDK: the part of the API and of a sandbox's daemon that dsh uses.
// The key is handed out only together with the two URLs, and without a key dsh makes no request, so no test can reach
// E2B itself. scripts/check-remote.mjs loads this too, so it must not import vitest.
import { once } from 'node:events'
import fs from 'node:fs'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { Machine, signal } from './machine.ts'

const key = 'e2b_0123456789abcdef0123456789abcdef01234567'
const templates: Record<string, string> = { base: '0.5.9', 'team/shop:v2': '0.5.9', old: '0.4.0' }

/** Why the stand-in cannot be used here, or nothing. */
export const e2bProblem =
  process.platform === 'linux' && process.versions.node.localeCompare('22.19', 'en', { numeric: true }) >= 0
    ? undefined
    : 'needs Linux and Node 22.19 or newer'

type Answer = [status: number, body?: object]
const refusal = (code: number, message: string): Answer => [code, { code, message }]

export async function startE2b(ripgrep: string) {
  const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dsh-e2b-')))
  const machines: Machine[] = []
  /** Each request as text, with its headers. */
  const received = { api: [] as string[], sandbox: [] as string[] }
  /** The requests whose "METHOD /path" matches get this status. With 0 they get no answer. */
  const faults = new Map<RegExp, number>()
  const versions = new Map<Machine, string>()
  const find = (id: unknown) => machines.find((machine) => machine.id === id && machine.state !== 'gone')
  const describe = (machine: Machine) => ({
    sandboxID: machine.id,
    envdVersion: versions.get(machine),
    envdAccessToken: machine.token,
  })

  function api({ method, url = '', headers }: IncomingMessage, text: string): Answer {
    if (headers['x-api-key'] !== key) return refusal(401, 'Invalid API key')
    const { templateID, timeout, autoPause } = JSON.parse(text || '{}')
    if (`${method} ${url}` === 'POST /v2/sandboxes') {
      const version = templates[templateID]
      if (!version) return refusal(404, `template '${templateID}' not found`)
      const created = new Machine(top, autoPause ? 'pause' : 'kill')
      machines.push(created)
      versions.set(created, version)
      created.runFor(timeout)
      return [201, describe(created)]
    }
    const [, id, action = method] = /\/sandboxes\/(\w+)(?:\/(\w+))?$/.exec(url) ?? []
    const machine = find(id)
    if (!machine || (action === 'timeout' && machine.state === 'paused')) return refusal(404, 'sandbox not found')
    if (action === 'pause' && machine.state === 'paused') return refusal(409, 'sandbox is already paused')
    if (action === 'pause') machine.pause()
    else if (action === 'DELETE') machine.kill()
    else if (action === 'timeout' || action === 'connect') machine.runFor(timeout)
    else return refusal(400, `The stand-in has no ${method} ${url}.`)
    return action === 'connect' ? [200, describe(machine)] : [204]
  }

  async function daemon(
    { url, headers }: IncomingMessage,
    body: Buffer,
    response: ServerResponse,
  ): Promise<Answer | undefined> {
    const machine = find(headers['e2b-sandbox-id'])
    if (machine?.state !== 'running') return refusal(502, 'The sandbox was not found')
    if (url === '/health') return [204]
    if (headers['x-access-token'] !== machine.token) return [401, { code: 'unauthenticated' }]
    const call = url?.replace('/process.Process/', '')
    if (call === 'Start') {
      await machine.start(JSON.parse(body.subarray(5).toString()), response, Number(headers['connect-timeout-ms'] ?? 0))
      return undefined
    }
    if (call === 'List')
      return [200, { processes: [...machine.processes].map(([pid, { config }]) => ({ pid, config })) }]
    const { process: selector, input } = JSON.parse(body.toString())
    const running = machine.processes.get(selector.pid)
    if (!running) return [404, { code: 'not_found', message: 'process not found' }]
    if (call === 'SendInput') await running.write(Buffer.from(input.stdin ?? input.pty, 'base64'))
    else if (call === 'CloseStdin') running.closeStdin()
    else if (call === 'SendSignal') signal(selector.pid, 'SIGKILL')
    else return [501, { code: 'unimplemented' }]
    return [200, {}]
  }

  async function answer(side: 'api' | 'sandbox', request: IncomingMessage, response: ServerResponse) {
    const body = await buffer(request)
    const line = `${request.method} ${request.url}`
    const text = body.toString().replace(/"(?:stdin|pty)":"([^"]*)"/, (_, bytes) => atob(bytes))
    received[side].push(`${line} ${JSON.stringify(request.headers)} ${text}`)
    const [, fault] = [...faults].find(([pattern]) => pattern.test(line)) ?? []
    if (fault !== undefined) return fault === 0 ? undefined : refusal(fault, 'A fault that the test asked for')
    return side === 'api' ? api(request, text) : daemon(request, body, response)
  }

  async function listen(side: 'api' | 'sandbox') {
    const server = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, async (request, response) => {
      const failed = (error: unknown): Answer => [500, { code: 'internal', message: String(error) }]
      const [status, body] = (await answer(side, request, response).catch(failed)) ?? []
      if (status) response.writeHead(status, { 'content-type': 'application/json' }).end(body && JSON.stringify(body))
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` }
  }

  const [control, sandboxes] = [await listen('api'), await listen('sandbox')]
  const patch = join(top, 'patch.yaml')
  fs.writeFileSync(patch, JSON.stringify({ fs: { config: { ripgrep } } }))
  return {
    env: { E2B_API_KEY: key, E2B_API_URL: control.url, E2B_SANDBOX_URL: sandboxes.url },
    /** A layer that gives the sandboxes ripgrep. */
    patch,
    url: (path: string) => `e2b://base${path}`,
    machines,
    received,
    faults,
    states: () => machines.map(({ state }) => state),
    /** Breaks every open stream. The processes go on. */
    drop() {
      for (const machine of machines) machine.dropStreams()
    },
    async stop() {
      for (const machine of machines) machine.kill()
      for (const { server } of [control, sandboxes]) server.close().closeAllConnections()
      await fs.promises.rm(top, { recursive: true, force: true, maxRetries: 5 })
    },
  }
}
