// The methods of the Agent Client Protocol that dsh answers.
import { type AgentApp, agent, type InitializeResponse, PROTOCOL_VERSION, RequestError } from '@agentclientprotocol/sdk'
import { codeOf, messageOf } from '../../kernel/index.ts'
import manifest from '../../package.json' with { type: 'json' }
import type { EditorSessions } from './sessions.ts'

const aboutDsh: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: 'dsh', version: manifest.version },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { list: {}, resume: {}, close: {} },
  },
  authMethods: [],
}

/** The protocol's numbers for errors. */
const protocolCodes = { authRequired: -32000, notFound: -32002, invalidParams: -32602, internal: -32603 }

const protocolCodeOf = new Map<string | undefined, number>([
  ['key-missing', protocolCodes.authRequired],
  ['session-unknown', protocolCodes.notFound],
  ['usage', protocolCodes.invalidParams],
])

const keyAdvice = "An editor may lack your shell's variables. To store the key, run dsh in a terminal and type /login."

export function createServer(sessions: EditorSessions): AgentApp {
  /** Editors show an error's message, where the SDK would only put "Internal error". */
  async function answer<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    try {
      return await work()
    } catch (error) {
      const code = codeOf(error)
      const message = await sessions.mask(
        code === 'key-missing' ? `${messageOf(error)}\n${keyAdvice}` : messageOf(error),
      )
      throw new RequestError(protocolCodeOf.get(code) ?? protocolCodes.internal, message, code && { code })
    }
  }

  return agent({ name: 'dsh' })
    .onRequest('initialize', ({ params }) => {
      sessions.capabilities = params.clientCapabilities ?? {}
      return aboutDsh
    })
    .onRequest('session/new', ({ params, client }) => answer(() => sessions.open(client, params)))
    .onRequest('session/load', ({ params, client }) => answer(() => sessions.reopen(client, params, { replay: true })))
    .onRequest('session/resume', ({ params, client }) =>
      answer(() => sessions.reopen(client, params, { replay: false })),
    )
    .onRequest('session/list', ({ params }) => answer(() => sessions.list(params)))
    .onRequest('session/close', ({ params }) => answer(() => sessions.get(params.sessionId).close()))
    .onRequest('session/set_mode', ({ params }) =>
      answer(() => sessions.get(params.sessionId).modes.choose(params.modeId)),
    )
    .onRequest('session/prompt', ({ params, signal }) =>
      answer(() => sessions.get(params.sessionId).prompt(params.prompt, signal)),
    )
    .onNotification('session/cancel', ({ params }) => sessions.find(params.sessionId)?.cancel())
}
