// The examples of the library, and those on its page of the manual, run against the installed package.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { checkout } from './install.mjs'
import { scriptedModel } from './scripted-model.mjs'

const installed = (workspace, path) => join(workspace.modules, 'dsh-code', path)

/** A scripted model that sends one program, and then answers with the report that it got. It streams if asked to. */
function echoingModel(workspace, code) {
  return workspace.serve(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(404).end()
    const { messages, stream } = await json(request)
    const last = messages.at(-1)
    const call = {
      index: 0,
      id: 'call_1',
      type: 'function',
      function: { name: 'run_code', arguments: JSON.stringify({ code }) },
    }
    const message =
      last.role === 'tool'
        ? { role: 'assistant', content: last.content }
        : { role: 'assistant', content: null, tool_calls: [call] }
    const choice = {
      index: 0,
      finish_reason: message.tool_calls ? 'tool_calls' : 'stop',
      [stream ? 'delta' : 'message']: message,
    }
    const body = JSON.stringify({
      id: 'reply',
      choices: [choice],
      usage: { prompt_tokens: 9, completion_tokens: 1, total_tokens: 10 },
    })
    response.writeHead(200, { 'content-type': stream ? 'text/event-stream' : 'application/json' })
    return response.end(stream ? `data: ${body}\n\ndata: [DONE]\n\n` : body)
  })
}

export const steps = {
  async 'the example server gives each user a session'(workspace) {
    const { url } = await scriptedModel(workspace, 'finish(String((await tools.prices({})).tea * 2))', 'Hello.')
    const env = { ...workspace.env, MODEL_URL: url, DEEPSEEK_API_KEY: 'made-up-key' }
    const script = installed(workspace, 'examples/library/server.mjs')
    const server = spawn(process.execPath, [script], { cwd: workspace.cwd, env, stdio: ['ignore', 'pipe', 'inherit'] })
    const exited = once(server, 'exit')
    workspace.onClose(() => server.kill() && exited)
    const address = String(await Promise.race([once(server.stdout, 'data'), exited])).trim()
    const ask = async (user) => (await fetch(`${address}/${user}`, { method: 'POST', body: 'Two teas?' })).json()
    const first = await ask('ada')
    assert.equal(first.text, '600')
    assert.notEqual((await ask('bob')).session, first.session)
  },

  async 'the example agent loop uses code mode as a tool'(workspace) {
    workspace.write('a.txt', '')
    const env = { MODEL_URL: await echoingModel(workspace, 'return (await tools.glob({ pattern: "*" })).paths') }
    const script = installed(workspace, 'examples/library/agent-loop.mjs')
    assert.equal((await workspace.exec(process.execPath, [script, 'List.'], { env })).stdout, '["a.txt"]\n')
  },

  async "each example on the library's page prints what it says"(workspace) {
    // The other agents' packages come from the checkout. They are beside the examples only, out of dsh's reach.
    fs.mkdirSync(join(workspace.cwd, 'node_modules'))
    for (const name of ['ai', '@ai-sdk', '@openai'])
      fs.symlinkSync(join(checkout, 'node_modules', name), join(workspace.cwd, 'node_modules', name))
    const url = await echoingModel(workspace, 'return (await tools.word_count({ text: "a b c" })).words')
    const page = fs.readFileSync(installed(workspace, 'docs/library.md'), 'utf8')
    const [shared, ...examples] = [...page.matchAll(/^```js\n(.*?)^```$/gms)].map(([, code]) => code)
    assert.ok(examples.length >= 6)
    workspace.write('word-count.mjs', shared)
    for (const code of examples) {
      workspace.write('example.mjs', code)
      const env = { MODEL_URL: url, MODEL_KEY: 'made-up-key' }
      const { stdout } = await workspace.exec(process.execPath, ['example.mjs'], { env })
      const promised = [...code.matchAll(/console\.log\(.*\) \/\/ (.*)/g)].map(([, line]) => `${line}\n`)
      assert.equal(stdout, promised.join(''), code)
    }
  },
}
