import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type Tool as McpTool,
  type ProtocolEra,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server'
import { runCodeName } from '../../base/calls.ts'
import { messageOf } from '../../kernel/index.ts'
import manifest from '../../package.json' with { type: 'json' }
import type { Agent } from '../../seams/agent.ts'
import type { Harness } from '../../seams/harness.ts'
import type { Json } from '../../seams/json.ts'
import { showsForms } from './approval.ts'
import { type ProgramQueue, toolResult } from './programs.ts'

interface Served {
  harness: Harness
  agent: Agent
  programs: ProgramQueue
}

/** Some clients keep only about 2,000 characters of a description. This and the guide's rules fit in them. */
const lead = `Run a TypeScript program that calls tools: files, search, the shell and every connected MCP server. Example: return (await tools.read({ file_path: "README.md" })).content
If the SDK below is cut off or lacks a tool, get declarations from find_tools: the query "core" gives the built-in tools, and keywords or a server's name give the others.`

const runCode = {
  name: runCodeName,
  inputSchema: {
    type: 'object',
    properties: {
      code: { type: 'string', description: 'The body of an async function.' },
      texts: {
        type: 'array',
        items: { type: 'string' },
        description: 'Raw strings that the program reads as texts[0], …',
      },
      description: { type: 'string', description: 'What the program does, in a few words, for the user.' },
    },
    required: ['code'],
  },
} satisfies McpTool

const findTools: McpTool = {
  name: 'find_tools',
  description:
    'Get the TypeScript declarations of tools that a run_code program can call. Search by keywords or exact names. A server\'s name lists its tools, and "core" gives the built-in ones.',
  inputSchema: {
    type: 'object',
    properties: {
      query: { type: 'string' },
      limit: { type: 'integer', minimum: 1, description: 'How many to declare. Default 5.' },
    },
    required: ['query'],
  },
  annotations: { readOnlyHint: true },
}

export function createServer(served: Served, era: ProtocolEra): Server {
  const server = new Server(
    { name: 'dsh', version: manifest.version },
    {
      capabilities: { tools: { listChanged: true } },
      instructions: `To work with files, commands and other MCP servers in ${served.harness.service('fs').root}, write one program for run_code that makes all the calls and returns only what you need. find_tools gives the declarations.`,
    },
  )
  offerTools(server, served)
  server.setRequestHandler('tools/call', async ({ params: { name, arguments: args = {} } }, { mcpReq: request }) => {
    if (name !== runCodeName && name !== 'find_tools')
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${name}. Use run_code or find_tools.`)
    const modern = era === 'modern'
    const envelope: Record<string, ClientCapabilities | undefined> = request.envelope ?? {}
    const capabilities = modern ? envelope[CLIENT_CAPABILITIES_META_KEY] : server.getClientCapabilities()
    const asking = showsForms(capabilities) ? (modern ? 'result' : 'request') : 'nobody'
    const pulse = keepAlive(request)
    try {
      // The pipeline validates the arguments, and logs a call that has bad ones.
      if (name === 'find_tools') return await find(served, args as Json, request.signal)
      return await served.programs.call(args as { code: string }, request, asking)
    } catch (error) {
      return toolResult(messageOf(error), true)
    } finally {
      clearInterval(pulse)
    }
  })
  return server
}

/** Answers tools/list, and tells the client when the answer that it has is out of date. */
function offerTools(server: Server, { harness, agent }: Served): void {
  let told: string | undefined
  server.setRequestHandler('tools/list', async (_, { mcpReq: { signal } }) => {
    await harness.service('tools').refresh(agent, signal)
    const { text, state } = await harness.service('codePrompt').read(agent)
    told = JSON.stringify(state)
    const workspace = `The workspace is ${harness.service('fs').root}. Paths are relative to it.`
    return { tools: [{ ...runCode, description: [lead, text, workspace].join('\n\n') }, findTools] }
  })
  const announce = async (): Promise<void> => {
    const now = JSON.stringify((await harness.service('codePrompt').read(agent)).state)
    if (now === told) return
    told = now
    await server.sendToolListChanged()
  }
  // It fails only while a reload has taken the prompt away or once the client has gone.
  server.onclose = harness.ctx.on('tools/changed', () => void (told && announce().catch(() => {})))
}

async function find({ harness, agent }: Served, args: Json, signal: AbortSignal): Promise<CallToolResult> {
  const tools = harness.service('tools')
  await tools.refresh(agent, signal)
  const outcome = await tools.dispatcher(agent).call({ name: 'find_tools', args, signal })
  const { text, isError } = tools.render('find_tools', outcome, agent)
  return toolResult(text, isError)
}

/** Progress lets a client extend its time limit for a long program. */
function keepAlive({ _meta, notify }: ServerContext['mcpReq']): NodeJS.Timeout | undefined {
  const progressToken = _meta?.progressToken
  if (progressToken === undefined) return undefined
  let progress = 0
  const send = (): Promise<void> =>
    notify({ method: 'notifications/progress', params: { progressToken, progress: ++progress } }).catch(() => {})
  return setInterval(send, 5000)
}
