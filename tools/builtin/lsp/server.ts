import { posix } from 'node:path'
import { Writable } from 'node:stream'
import { setTimeout } from 'node:timers/promises'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { createMessageConnection, type MessageConnection } from 'vscode-jsonrpc/node'
import { drain } from '../../../base/process-output.ts'
import { DshError, messageOf } from '../../../kernel/index.ts'
import type { Process } from '../../../seams/subprocess.ts'
import { followFrames, maxMessageMb } from './message-limit.ts'
import * as protocol from './protocol.ts'
import * as tsserver from './tsserver.ts'

/** A server may publish several times for one change: syntax first, then types. */
const settleMs = 300

const uriOf = (path: string): string => pathToFileURL(path).href

/**
 * A running language server, for one question at a time. Only the file in question is open in it, so it takes
 * every other from disk. A failure to answer ends it.
 */
export class Server {
  running = true
  readonly #name: string
  readonly #child: Process
  readonly #timeoutMs: number
  readonly #connection: MessageConnection
  readonly #ended: Promise<void>
  #capabilities: Record<string, unknown> = {}
  #files?: Set<string>
  #path = ''
  #version = 0
  #published?: { at: number; diagnostics: protocol.Diagnostic[] }
  #stderr = ''
  #sentTooMuch = false

  constructor(name: string, child: Process, timeoutMs: number) {
    this.#name = name
    this.#child = child
    this.#timeoutMs = timeoutMs
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-1000)
    })
    const fits = followFrames()
    child.stdout.on('data', (chunk: Buffer) => {
      if (fits(chunk)) return
      this.#sentTooMuch = true
      child.stdout.destroy()
      child.kill()
    })
    this.#connection = createMessageConnection(child.stdout, forgiving(child.stdin))
    this.#connection.onRequest((method, params) =>
      method === 'workspace/configuration' ? (params as { items: unknown[] }).items.map(() => null) : null,
    )
    this.#connection.onNotification('textDocument/publishDiagnostics', (params) => {
      const { uri, version, diagnostics } = protocol.pushed.parse(params)
      if (fileURLToPath(uri) === this.#path && (version ?? this.#version) === this.#version)
        this.#published = { at: Date.now(), diagnostics }
    })
    this.#connection.listen()
    const end = (): void => {
      this.running = false
      this.#connection.dispose()
    }
    this.#ended = child.exited.then(end, end)
  }

  async initialize(root: string): Promise<void> {
    const answer = await this.#connection.sendRequest('initialize', {
      // Ours means nothing in a sandbox or on another machine.
      processId: null,
      rootUri: uriOf(root),
      workspaceFolders: [{ uri: uriOf(root), name: posix.basename(root) }],
      capabilities: protocol.capabilities,
      initializationOptions: tsserver.initializationOptions,
    })
    this.#capabilities = protocol.initialized.parse(answer).capabilities
    await this.#connection.sendNotification('initialized', {})
  }

  /** Runs an exchange under the time limit, and words its failure. */
  async exchange<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    const limit = AbortSignal.timeout(this.#timeoutMs)
    const stops = [signal, limit]
    for (const stop of stops) stop.addEventListener('abort', this.#child.kill)
    try {
      signal.throwIfAborted()
      return await work()
    } catch (error) {
      signal.throwIfAborted()
      if (error instanceof DshError) throw error
      // A broken pipe comes before the exit that explains it.
      await Promise.race([this.#ended, setTimeout(200)])
      const about = `The language server ${this.#name}`
      if (this.#sentTooMuch)
        throw new DshError(
          'lsp-failed',
          `${about} sent an endless header or a message of more than ${maxMessageMb} MB.`,
        )
      if (limit.aborted)
        throw new DshError(
          'lsp-timeout',
          `${about} gave no answer in ${this.#timeoutMs} ms. Raise lsp.config.timeoutMs.`,
        )
      if (this.running) throw new DshError('lsp-failed', `${about} failed: ${messageOf(error)}`)
      await drain(this.#child.stderr)
      throw new DshError(
        'lsp-exited',
        `${about} exited. Check its command in lsp.config.servers. ${this.#stderr}`.trim(),
      )
    } finally {
      for (const stop of stops) stop.removeEventListener('abort', this.#child.kill)
    }
  }

  /** Anyone may have edited the workspace since the last question, so all its files count as changed. */
  async refresh(files: string[]): Promise<void> {
    const before = this.#files
    const now = new Set(files)
    this.#files = now
    if (!before) return
    const { created, changed, deleted } = protocol.fileChange
    const changes = [...new Set([...before, ...now])].map((path) => ({
      uri: uriOf(path),
      type: now.has(path) ? (before.has(path) ? changed : created) : deleted,
    }))
    await this.#connection.sendNotification('workspace/didChangeWatchedFiles', { changes })
    if (tsserver.isBehind(this.#capabilities)) await tsserver.reload(this.#connection)
  }

  async show(path: string, languageId: string, text: string): Promise<void> {
    const previous = this.#path
    const uri = uriOf(path)
    const version = ++this.#version
    this.#path = path
    this.#published = undefined
    const notify = (what: string, params: object): Promise<void> =>
      this.#connection.sendNotification(`textDocument/${what}`, params)
    if (previous === path) return notify('didChange', { textDocument: { uri, version }, contentChanges: [{ text }] })
    if (previous) await notify('didClose', { textDocument: { uri: uriOf(previous) } })
    await notify('didOpen', { textDocument: { uri, languageId, version, text } })
  }

  supports(feature: string): boolean {
    return Boolean(this.#capabilities[`${feature}Provider`])
  }

  /** About the file that was last shown. */
  async ask(feature: string, params: object = {}): Promise<unknown> {
    if (!this.supports(feature))
      throw new DshError('lsp-unsupported', `The language server ${this.#name} does not offer ${feature}.`)
    const textDocument = { uri: uriOf(this.#path) }
    return this.#connection.sendRequest(`textDocument/${feature}`, { textDocument, ...params })
  }

  async diagnostics(): Promise<protocol.Diagnostic[]> {
    if (this.supports('diagnostic')) return protocol.pulled.parse(await this.ask('diagnostic')).items
    if (tsserver.isBehind(this.#capabilities)) return tsserver.diagnostics(this.#connection, uriOf(this.#path))
    while (!this.#published || Date.now() - this.#published.at < settleMs) {
      if (!this.running) throw new Error('no diagnostics were published')
      await setTimeout(20)
    }
    return this.#published.diagnostics
  }

  async stop(): Promise<void> {
    this.#child.kill()
    await this.#ended
  }
}

/** vscode-jsonrpc turns a failed write into an unhandled rejection. The server's exit reports it instead. */
function forgiving(stdin: Writable | undefined): Writable {
  return new Writable({
    write(chunk, _, done) {
      stdin?.write(chunk)
      done()
    },
  })
}
