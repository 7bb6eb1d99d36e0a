import type {
  AgentContext,
  ClientCapabilities,
  CreateElicitationResponse,
  ElicitationSchema,
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionUpdate,
} from '@agentclientprotocol/sdk'
import type { SessionController } from '../../session/controller.ts'
import { warn } from '../render/style.ts'

/** One session's way to the editor. Keys are masked in all that goes through it. */
export class Editor {
  readonly #client: AgentContext
  readonly #capabilities: ClientCapabilities
  #session: SessionController | undefined
  #lastSent: Promise<void> = Promise.resolve()
  /** Warnings wait here until the editor knows the session. */
  #heldWarnings: string[] | undefined = []

  constructor(client: AgentContext, capabilities: ClientCapabilities) {
    this.#client = client
    this.#capabilities = capabilities
  }

  get showsForms(): boolean {
    return Boolean(this.#capabilities.elicitation?.form)
  }

  get #sessionId(): string {
    return this.#session?.id ?? ''
  }

  attach(session: SessionController): void {
    this.#session = session
  }

  mask<Value>(value: Value): Value {
    const secrets = this.#session?.harness.ctx.get('secrets')
    return secrets && value !== undefined ? JSON.parse(secrets.mask(JSON.stringify(value))) : value
  }

  /** Updates arrive in the order in which they are sent. */
  send(update: SessionUpdate): void {
    const sending = this.#client.notify('session/update', this.mask({ sessionId: this.#sessionId, update }))
    // It fails only once the editor has gone, which ends the server.
    this.#lastSent = sending.catch(() => {})
  }

  /** Resolves once the updates so far are written. */
  sent(): Promise<void> {
    return this.#lastSent
  }

  say(text: string): void {
    this.send({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } })
  }

  /** Something that dsh itself has to say. An editor with no place for that gets it as a quotation in the reply. */
  notice(text: string, severity: 'info' | 'warning' | 'error' = 'info'): void {
    if (this.#capabilities.session?.notices) this.send({ sessionUpdate: 'notice', severity, title: text })
    else this.say(`\n\n${text.replace(/^/gm, '> ')}\n\n`)
  }

  warn(message: string): void {
    if (this.#heldWarnings) {
      this.#heldWarnings.push(message)
      return
    }
    warn(this.mask(message))
    this.notice(message, 'warning')
  }

  releaseWarnings(): void {
    const held = this.#heldWarnings ?? []
    this.#heldWarnings = undefined
    for (const message of held) this.warn(message)
  }

  requestPermission(
    request: Omit<RequestPermissionRequest, 'sessionId'>,
    cancellationSignal: AbortSignal,
  ): Promise<RequestPermissionResponse> {
    const params = this.mask({ ...request, sessionId: this.#sessionId })
    return this.#client.request('session/request_permission', params, { cancellationSignal })
  }

  showForm(
    message: string,
    requestedSchema: ElicitationSchema,
    cancellationSignal: AbortSignal,
  ): Promise<CreateElicitationResponse> {
    const params = this.mask({ mode: 'form' as const, sessionId: this.#sessionId, message, requestedSchema })
    return this.#client.request('elicitation/create', params, { cancellationSignal })
  }
}
