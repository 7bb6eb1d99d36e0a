import { expect, test } from 'vitest'
import { dumpConfig } from '../../presets/dump.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

test('a patch file alone replaces the agent loop', async () => {
  const here = place({
    'my patch.yaml': '\uFEFFagent-loop:\r\n  use: ./bouclé.ts\r\n  config: { prefix: "echo: " }\r\n',
    'bouclé.ts': `import { definePlugin, z } from 'dsh-code'
      export default definePlugin({
        name: 'echo-loop',
        config: z.object({ prefix: z.string() }),
        apply(ctx, { prefix }) {
          ctx.provide('agentLoop', { turn: async (agent) => ({ reason: 'done', text: prefix + agent.claim()[0].text }) })
        },
      })`,
  })
  const result = await here.dsh(['--patch', 'my patch.yaml', 'hello'], { env: { DEEPSEEK_API_KEY: 'made-up' } })
  expect(result).toMatchObject({ code: 0, stdout: 'echo: hello\n' })
})

test('later layers win, and the dump names them and hides secrets', async () => {
  const { cwd, home, write } = place({
    '../home/config.yaml': 'code-runtime: { config: { memoryMb: 100, timeoutSeconds: 1, maxCalls: 5 } }',
    '.dsh/config.yaml': 'code-runtime: { config: { memoryMb: 200 } }\njobs: { disabled: true }',
  })
  const patch = [write('p.yaml', 'llm: { config: { baseUrl: "http://me:hunter2@127.0.0.1/v1" } }')]
  const rows = await dumpConfig({ cwd, home, patch, trust: true, timeout: 9 })
  expect(rows['code-runtime']).toMatchObject({
    config: { memoryMb: 200, timeoutSeconds: 9, maxCalls: 5 },
    layers: ['bundle tools', `${home}/config.yaml`, `${cwd}/.dsh/config.yaml`, 'flags'],
  })
  expect(rows.jobs.disabled).toBe(true)
  expect(JSON.stringify(rows)).not.toContain('hunter2')
  expect((await dumpConfig({ cwd, home }))['code-runtime'].config).toMatchObject({ memoryMb: 100 })
})

test.each([
  [
    'tools: { config: { concurency: 2 } }',
    /config\.yaml, row tools: Unknown key config\.concurency\. Did you mean concurrency/,
  ],
  ['agent-lop: { disabled: true }', /config\.yaml: Unknown row agent-lop\. The nearest is agent-loop/],
  ['tools: { disable: true }', /config\.yaml: Unknown key tools\.disable\. Did you mean disabled/],
  ['tools: { config: { concurrency: many } }', /config\.yaml, row tools: config\.concurrency: expected number/],
  ['# Old line endings\rtool: { disabled: true }\r', /Unknown row tool/],
  ['tools: [', /config\.yaml is not valid YAML/],
  ['extra: { use: ./gone.ts }', /gone\.ts, which does not exist/],
  ['fs: { disabled: true }', /Plugin file-tools needs service fs/],
])('%s is refused with its cause', async (config, message) => {
  await expect(open(place({ '../home/config.yaml': config }))).rejects.toThrow(message)
})
