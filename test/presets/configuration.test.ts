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
  ['model: anthropic/x', /config\.yaml: model is not a row\. Write: llm: { config: { model: anthropic\/x } }$/],
  ['mode: read-only', /Write: agents: { config: { mode: read-only } }/],
  ['base_url: http://127.0.0.1', /Write: llm: { config: { baseUrl: \.\.\. } }/],
  ['policy: { deny: [{ tool: write }] }', /Unknown key policy\.deny\. Write: policy: { config: { deny: /],
  ['agents: { config: { model: a/b } }', /Write: llm: { config: { model: a\/b } }/],
  ['jobs: false', /Write: jobs: { disabled: true }/],
  ['llm: anthropic/x', /Row llm must be a map.*model/],
  ['mcpServers: { a: { command: b } }', /go in \.mcp\.json/],
  ['policy: { config: { allow: [{ tool: write, path: }] } }', /allow\[0\]\.path: expected string/],
  ['fs: { disabled: true }', /Plugin file-tools needs service fs/],
])('%s is refused with its cause', async (config, message) => {
  await expect(open(place({ '../home/config.yaml': config }))).rejects.toThrow(message)
})

test('a list with every entry commented out adds nothing and removes nothing', async () => {
  const { cwd, home } = place({
    '../home/config.yml': 'policy: { config: { deny: [{ tool: write }] } }',
    '.dsh/config.yml': 'policy:\n  config:\n    allow:\n      # - { tool: bash }\n    deny:\n    secrets:\n',
  })
  const { policy } = await dumpConfig({ cwd, home, trust: true })
  expect(policy.config).toEqual({ addDirs: [], allow: [], ask: [], deny: [{ tool: 'write' }], secrets: [] })
  expect(policy.layers).toEqual(['bundle tools', `${home}/config.yml`, `${cwd}/.dsh/config.yml`])
})

test("an empty list is accepted for a user's plugin, and a null that it takes is kept", async () => {
  const here = place({
    '../home/config.yaml': 'mine:\n  use: ./mine.ts\n  config:\n    words:\n    limit:\n',
    '../home/mine.ts': `import { definePlugin, z } from 'dsh-code'
      const config = z.object({ words: z.array(z.string()).default([]), limit: z.number().nullable().default(1) })
      export default definePlugin({ name: 'mine', config, apply: (ctx, given) => ctx.emit('warning', JSON.stringify(given)) })`,
  })
  expect((await open(here)).warnings).toEqual(['{"words":[],"limit":null}'])
})

test.each(['../home/config', '.dsh/config', '.dsh/presets/own'])('%s in both spellings is refused', async (name) => {
  const here = place({ '.dsh/presets/own.yml': '', [`${name}.yaml`]: '', [`${name}.yml`]: '' })
  await expect(open(here, { trust: true, preset: 'own' })).rejects.toThrow(/Both .*\.yaml and .*\.yml exist/)
})

const plugin = `import { definePlugin } from 'dsh-code'\nexport default definePlugin({ name: 'own', apply() {} })`

test.each([
  ['.dsh/config.json', '{}', 'read from config.yaml'],
  ['.dsh/confg.yaml', '', 'read from config.yaml'],
  ['../home/settings.json', '{}', 'read from config.yaml'],
  ['.dsh/mcp.json', '{}', 'go in .mcp.json'],
  ['.dsh/tool/a.txt', '', 'Did you mean tools?'],
  ['.dsh/mine.yaml', 'policy:\r\n  config: {}', '--patch'],
  ['.dsh/plugins/guard.ts', plugin, 'guard: { use: ./plugins/guard.ts }'],
  ['.dsh/count.ts', 'export default defineTool({})', 'the folder tools/'],
])('%s is reported as unused', async (name, content, advice) => {
  const { warnings } = await open(place({ [name]: content }), { trust: true })
  expect(warnings).toEqual([expect.stringContaining(advice)])
})

test('files that are in use, or not meant for dsh, are not reported', async () => {
  const here = place({
    '.dsh/config.yaml': 'a: { use: ./a.ts }\nb: { use: ./b.ts, disabled: true }',
    '.dsh/presets/other.yaml': 'c: { use: ../c.ts }',
    ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`.dsh/${name}.ts`, plugin])),
    ...Object.fromEntries(['README.md', 'sdk.d.ts', 'tsconfig.json', 'job.ts'].map((name) => [`.dsh/${name}`, ''])),
  })
  expect((await open(here, { trust: true })).warnings).toEqual([])
})
