// An install that has lost a part must say so. Each step puts back what it took away.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { join } from 'node:path'
import { scriptedModel } from './scripted-model.mjs'

function takeAway(workspace, path) {
  fs.renameSync(path, `${path}.away`)
  workspace.onClose(() => fs.renameSync(`${path}.away`, path))
}

/** Takes away the chunks of dist/ that hold code of a bundled package. */
function takeAwayBundled(workspace, name) {
  const dist = join(workspace.modules, 'dsh-code/dist')
  for (const map of fs.readdirSync(dist).filter((file) => file.endsWith('.js.map'))) {
    const { sources } = JSON.parse(fs.readFileSync(join(dist, map), 'utf8'))
    if (sources.some((source) => source.includes(`node_modules/${name}/`)))
      takeAway(workspace, join(dist, map.replace(/\.map$/, '')))
  }
}

export const steps = {
  async 'without a native build of isolated-vm, programs run in QuickJS and dsh says so'(workspace) {
    for (const folder of ['isolated-vm/prebuilds', 'isolated-vm/build', 'isolated-vm-6/prebuilds']) {
      const path = join(workspace.modules, folder)
      if (fs.existsSync(path)) takeAway(workspace, path)
    }
    // In the shared temporary folder, dsh remembers that isolated-vm has loaded.
    const options = { input: 'return 1', env: { TMPDIR: workspace.env.HOME } }
    const { stdout, stderr } = await workspace.exec(workspace.command, ['run', '-', '--json'], options)
    assert.equal(JSON.parse(stdout).engine, 'quickjs')
    assert.match(stderr, /Programs run in QuickJS/)
  },

  async 'sessions are locked by the kernel, and dsh says so where they cannot be'(workspace) {
    const run = () => workspace.exec(workspace.command, ['run', '-'], { input: 'return 1' })
    assert.doesNotMatch((await run()).stderr, /cannot be locked/)
    takeAway(workspace, join(workspace.modules, 'fs-native-extensions/prebuilds'))
    assert.match((await run()).stderr, /Files cannot be locked here/)
  },

  async 'a missing model library is not retried as a broken stream'(workspace) {
    takeAwayBundled(workspace, '@anthropic-ai/sdk')
    const { url } = await scriptedModel(workspace, 'return 1', 'Done.')
    const args = ['--model', 'anthropic/scripted', '--base-url', url, 'Say hello.']
    const printed = await workspace.failure(args, { env: { ANTHROPIC_API_KEY: 'made-up-key' } })
    assert.match(printed, /Reinstall dsh/)
    assert.doesNotMatch(printed, /broke off|retry/i)
  },

  async "a missing MCP library is not blamed on the user's file"(workspace) {
    takeAwayBundled(workspace, '@modelcontextprotocol/client')
    workspace.addMcpServer()
    const printed = await workspace.failure(['doctor'])
    assert.match(printed, /everything.*Reinstall dsh/)
    assert.doesNotMatch(printed, /mcp\.json/)
  },
}
