import assert from 'node:assert/strict'
import { scriptedModel } from './scripted-model.mjs'

const program = `return tools.everything['get-sum']({ a: 40, b: 2 })`
// The line separator must pass through each protocol's stream as ordinary text.
const answer = 'The sum\u2028is known.'

/** A whole task, whose program calls a real MCP server. */
async function doTask(workspace, { model, keyVariable, path }) {
  const { url, requests } = await scriptedModel(workspace, program, answer)
  workspace.addMcpServer()
  const flags = ['--preset', 'code', '--mode', 'full-access', '--model', model, '--base-url', url]
  const printed = await workspace.dsh([...flags, 'Add 40 and 2.'], { env: { [keyVariable]: 'made-up-key' } })
  assert.match(printed, /The sum.+is known\./s)
  assert.equal(requests.length, 2)
  assert.match(requests[1].path, path)
  assert.match(requests[1].body, /sum of 40 and 2 is 42/)
}

export const steps = {
  'a task over Chat Completions calls an MCP server': (workspace) =>
    doTask(workspace, { model: 'deepseek/scripted', keyVariable: 'DEEPSEEK_API_KEY', path: /completions/ }),

  'a task over Messages calls an MCP server': (workspace) =>
    doTask(workspace, { model: 'anthropic/scripted', keyVariable: 'ANTHROPIC_API_KEY', path: /messages/ }),

  'a task over Responses calls an MCP server': (workspace) =>
    doTask(workspace, { model: 'openai/scripted', keyVariable: 'OPENAI_API_KEY', path: /responses/ }),

  async 'a request goes through a proxy'(workspace) {
    const proxy = await workspace.serve((_, response) => response.writeHead(400).end('The proxy was asked.'))
    const { url } = await scriptedModel(workspace, program, answer)
    const args = ['--model', 'compat/scripted', '--base-url', url, 'Say hello.']
    assert.match(await workspace.failure(args, { env: { HTTP_PROXY: proxy, NO_PROXY: '' } }), /The proxy was asked/)
  },

  async 'Bedrock names the optional package that it needs'(workspace) {
    const { url } = await scriptedModel(workspace, program, answer)
    const args = ['--model', 'bedrock/scripted', '--base-url', url, 'Say hello.']
    const printed = await workspace.failure(args, { env: { AWS_BEARER_TOKEN_BEDROCK: 'made-up-key' } })
    assert.match(printed, /npm install @anthropic-ai\/bedrock-sdk/)
  },

  async 'telemetry names the optional packages that it needs'(workspace) {
    const endpoint = await workspace.serve((_, response) => response.end())
    workspace.configure({ telemetry: { config: { endpoint } } })
    assert.match(await workspace.failure(['run', '-'], { input: 'return 1' }), /npm install @opentelemetry/)
  },

  async 'E2B names the optional package that it needs, or the Node'(workspace) {
    const printed = await workspace.failure(['run', '-', '--remote', 'e2b://base/~'], { input: 'return 1' })
    const isTooOld = process.versions.node.localeCompare('22.19', 'en', { numeric: true }) < 0
    assert.match(printed, isTooOld ? /e2b needs Node 22.19/ : /npm install e2b/)
  },
}
