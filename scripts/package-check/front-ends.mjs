import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { Readable, Writable } from 'node:stream'
import * as acp from '@agentclientprotocol/sdk'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { scriptedModel } from './scripted-model.mjs'

const libraryProgram = `import { boot, defineTool, z } from 'dsh-code'
const input = z.object({ n: z.number() })
// @ts-expect-error: the types must know that n is a number
defineTool({ name: 'bad', description: '', input, run: ({ n }) => n.trim() })
const dsh = await boot({ tools: [defineTool({ name: 'twice', description: '', input, run: ({ n }) => n * 2 })] })
const outcome = await dsh.run('return tools.twice({ n: 21 })')
await dsh.dispose()
console.log(outcome.value)`

export const steps = {
  async 'the demo passes on the engine for this Node'(workspace) {
    const hasNativeBuild = [22, 24, 26].includes(Number.parseInt(process.versions.node, 10))
    const engine = hasNativeBuild ? 'isolated-vm' : '(isolated-vm|quickjs)'
    assert.match(await workspace.dsh(['demo']), new RegExp(`Engine: ${engine}.*2 checks passed`, 's'))
  },

  async 'the library has its types and runs a program'(workspace) {
    workspace.write('library.ts', libraryProgram)
    const flags = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2023']
    await workspace.exec(join(workspace.modules, '.bin/tsc'), [...flags, 'library.ts'])
    assert.equal((await workspace.exec(process.execPath, ['library.js'])).stdout, '42\n')
  },

  async 'dsh mcp serve runs a program for a client'(workspace) {
    const { command, cwd, env } = workspace
    const client = new Client({ name: 'package-check', version: '1' })
    workspace.onClose(() => client.close())
    await client.connect(new StdioClientTransport({ command, args: ['mcp', 'serve'], cwd, env, stderr: 'ignore' }))
    // The line separator must not end the request's line.
    const code = 'return "a\u2028b".length * 14'
    const { content } = await client.callTool({ name: 'run_code', arguments: { code, description: 'Multiply' } })
    assert.match(content[0].text, /42/)
  },

  async 'dsh acp shows an editor the diff of a turn'(workspace) {
    const { command, cwd } = workspace
    const { url } = await scriptedModel(workspace, `await tools.write({ file_path: 'acp.txt', content: 'x' })`, 'Done.')
    const env = { ...workspace.env, DEEPSEEK_API_KEY: 'made-up-key' }
    const child = spawn(command, ['acp', '--base-url', url], { cwd, env, stdio: ['pipe', 'pipe', 'ignore'] })
    workspace.onClose(() => child.kill())
    const updates = []
    const { agent } = acp
      .client({ name: 'package-check' })
      .onNotification('session/update', ({ params }) => void updates.push(params.update))
      .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)))
    await agent.request('initialize', { protocolVersion: acp.PROTOCOL_VERSION })
    const { sessionId } = await agent.request('session/new', { cwd, mcpServers: [] })
    await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Write it.' }] })
    assert.match(JSON.stringify(updates), /"newText":"x".*Done\./)
    child.stdin.end()
    assert.deepEqual(await once(child, 'close'), [0, null])
  },

  async 'the interactive terminal starts'(workspace) {
    const pty = createRequire(join(workspace.modules, 'dsh-code/'))('@lydell/node-pty')
    const env = { ...workspace.env, DEEPSEEK_API_KEY: 'made-up-key' }
    const url = await workspace.serve((_, response) => response.writeHead(404).end())
    const args = ['--model', 'deepseek/scripted', '--base-url', url]
    const terminal = pty.spawn(workspace.command, args, { cwd: workspace.cwd, env, cols: 200 })
    const timer = setTimeout(() => terminal.kill(), 60_000)
    let screen = ''
    const showsModel = () => screen.includes('deepseek/scripted')
    terminal.onData((text) => {
      screen += text
      if (showsModel()) terminal.kill()
    })
    await new Promise((resolve) => terminal.onExit(resolve))
    clearTimeout(timer)
    assert(showsModel(), screen)
  },

  async 'the web UI serves its page'(workspace) {
    const address = await workspace.start(['web', '--port', '0', '--no-open'])
    for (const path of ['/', '/web.js', '/web.css'])
      assert.equal((await fetch(new URL(path, address))).status, 200, path)
  },

  async 'a session is exported as HTML'(workspace) {
    await workspace.run(`await tools.write({ file_path: 'exported.txt', content: 'x' })`)
    await workspace.dsh(['audit', '--html', 'audit.html'])
    assert.match(workspace.read('audit.html'), /exported\.txt/)
  },

  async 'a stack trace leads to source lines'(workspace) {
    const printed = await workspace.failure(['audit', 'no-such-session'], { env: { DSH_DEBUG: '1' } })
    assert.match(printed, /at .*dsh-code\/(?!dist).*\.ts:\d+/)
  },

  async 'the bundled libraries are listed with their versions'(workspace) {
    const list = createRequire(import.meta.url)(join(workspace.modules, 'dsh-code/dist/bundled-packages.json'))
    assert.match(list.find(({ name }) => name === 'openai').version, /^\d+\.\d+\.\d+/)
  },
}
