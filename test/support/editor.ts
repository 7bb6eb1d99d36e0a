import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { Readable, Writable } from 'node:stream'
import { type ClientCapabilities, client, ndJsonStream, PROTOCOL_VERSION } from '@agentclientprotocol/sdk'
import { onTestFinished } from 'vitest'
import { cli, type Place } from './place.ts'

interface Options {
  flags?: string[]
  env?: Record<string, string>
  capabilities?: ClientCapabilities
}

/** The SDK's own client, connected to the built `dsh acp`. It records all that it is sent. */
export async function editor({ cwd, env }: Place, options: Options = {}) {
  const child = spawn(process.execPath, [cli, 'acp', ...(options.flags ?? [])], { cwd: '/', env: env(options.env) })
  onTestFinished(() => void child.kill('SIGKILL'))
  const exited = once(child, 'close')
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].on('data', (bytes) => {
      output[name] += bytes
    })
  }
  const notifications = []
  const questions = []
  /** What the next questions are answered with. A function is called for its answer. */
  const answers = []
  const answer = ({ params }) => {
    questions.push(params)
    const next = answers.shift()
    return typeof next === 'function' ? next() : next
  }
  const { agent } = client({ name: 'test' })
    .onNotification('session/update', ({ params }) => void notifications.push(params))
    .onRequest('session/request_permission', answer)
    .onRequest('elicitation/create', answer)
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream))
  await agent.request('initialize', { protocolVersion: PROTOCOL_VERSION, clientCapabilities: options.capabilities })

  function session(sessionId: string) {
    const updates = (...kinds: string[]) =>
      notifications
        .filter((sent) => sent.sessionId === sessionId && kinds.includes(sent.update.sessionUpdate))
        .map(({ update }) => update)
    return {
      sessionId,
      updates,
      text: (kind = 'agent_message_chunk') =>
        updates(kind)
          .map(({ content }) => content.text ?? `(${content.type})`)
          .join(''),
      /** Each tool call as it stands after its updates. */
      calls: () =>
        updates('tool_call').map((call) =>
          Object.assign({}, call, ...updates('tool_call_update').filter((each) => each.toolCallId === call.toolCallId)),
        ),
      async prompt(...blocks) {
        const prompt = blocks.map((block) => (typeof block === 'string' ? { type: 'text', text: block } : block))
        return (await agent.request('session/prompt', { sessionId, prompt })).stopReason
      },
      setMode: (modeId: string) => agent.request('session/set_mode', { sessionId, modeId }),
      cancel: () => agent.notify('session/cancel', { sessionId }),
    }
  }

  return {
    agent,
    output,
    questions,
    answers,
    async open(params = {}) {
      const opened = await agent.request('session/new', { cwd, mcpServers: [], ...params })
      return { ...opened, ...session(opened.sessionId) }
    },
    async load(sessionId: string, params = {}) {
      const loaded = await agent.request('session/load', { sessionId, cwd, mcpServers: [], ...params })
      return { ...loaded, ...session(sessionId) }
    },
    /** Closes stdin, and gives the exit code. */
    async quit() {
      child.stdin.end()
      return (await exited)[0]
    },
  }
}
