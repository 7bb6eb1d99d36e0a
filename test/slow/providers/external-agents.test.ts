import fs from 'node:fs'
import { expect, onTestFinished, test, vi } from 'vitest'
import { undoLastChanges } from '../../../session/undo.ts'
import { isAlive, place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

// A scripted stand-in, not the real programs. It records how it was started, and prints what its prompt says to.
const standIn = `#!/bin/sh
printf '%s\\n' "$@" > args
env > env
for arg; do case $arg in --output-schema=*) cp "\${arg#*=}" schema;; esac; done
cat > prompt
case $(cat prompt) in
  hang) trap 'touch warned; exit' TERM; sleep 600 & echo $! > pid; wait;;
  crash) echo 'unknown option' >&2; exit 2;;
esac
cat prompt
`

// Scripted too: the shapes that Claude Code 2.1.358 and Codex 0.177.3 printed, less the fields that dsh does not read.
const spent = { inputTokens: 40, outputTokens: 20, cacheReadInputTokens: 60, cacheCreationInputTokens: 5, costUSD: 0.5 }
const claudeSays = (fields: object) => ({
  provider: 'claude-code',
  prompt: JSON.stringify({ type: 'result', subtype: 'success', is_error: false, session_id: 'c1', ...fields }),
})
const codexPrints = (...events: object[]) => ({
  provider: 'codex',
  prompt: [{ type: 'thread.started', thread_id: 'x1' }, ...events].map((event) => JSON.stringify(event)).join('\r\n'),
})
const codexSays = (...texts: string[]) =>
  codexPrints(
    { type: 'item.completed', item: { type: 'error', message: 'Model metadata not found.' } },
    ...texts.map((text) => ({ type: 'item.completed', item: { type: 'agent_message', text } })),
    { type: 'turn.completed', usage: { input_tokens: 100, cached_input_tokens: 60, output_tokens: 20 } },
  )
const codexFails = (message: string) => codexPrints({ type: 'turn.failed', error: { message } })

async function setUp(configure: (command: string) => object, options: Parameters<typeof guarded>[1] = {}) {
  const here = place()
  const command = here.write('../stand in é', standIn)
  fs.chmodSync(command, 0o755)
  here.write('../home/config.yaml', JSON.stringify({ 'external-agents': { config: configure(command) } }))
  const dsh = await guarded(here, { answers: Array(20).fill({ kind: 'once' }), ...options })
  const failure = async (args: object) => (await dsh.call('subagent', args)).error.message
  return { here, dsh, failure, args: () => here.read('args')?.trim().split('\n') }
}
const both = (command: string) => ({ 'claude-code': { command }, codex: { command } })

test("a program's changes are undone with the parent's", async () => {
  const { here, dsh } = await setUp(both)
  await dsh.run(`await tools.subagent(${JSON.stringify(codexSays('Done.'))})`)
  expect(here.read('prompt')).toContain('Done.')
  await undoLastChanges(dsh.harness, dsh.agent.session, {})
  expect(here.tree()).toEqual({})
})

test('each program is asked about, answers a program, and has its tokens logged', async () => {
  const { here, dsh, args } = await setUp(both)
  const output_schema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] }
  const claude = claudeSays({ result: 'é', structured_output: { n: 1 }, modelUsage: { a: spent, b: spent } })
  const requests = [claude, codexSays('Looking.', '{"n":2}')].map((one) => JSON.stringify({ ...one, output_schema }))
  const { value } = await dsh.run(`return [${requests.map((one) => `await tools.subagent(${one})`)}]`)
  expect(value).toEqual([
    { id: 'c1', text: 'é', output: { n: 1 } },
    { id: 'x1', text: '{"n":2}', output: { n: 2 } },
  ])
  expect(dsh.questions.map(({ reason }) => reason)).toEqual(Array(2).fill(expect.stringContaining('outside')))
  expect(dsh.logged('usage/extra')).toEqual([
    {
      source: 'claude-code',
      usage: { inputTokens: 210, outputTokens: 40, cacheReadTokens: 120, cacheWriteTokens: 10, cost: 1 },
    },
    { source: 'codex', usage: { inputTokens: 100, outputTokens: 20, cacheReadTokens: 60, cacheWriteTokens: 0 } },
  ])
  expect(JSON.parse(here.read('schema') ?? '')).toEqual(output_schema)
  const schemaFile = args()?.find((arg) => arg.startsWith('--output-schema='))
  expect(fs.existsSync(schemaFile?.split('=')[1] ?? '/')).toBe(false)

  const list = { ...claudeSays({ structured_output: { value: [1] } }), output_schema: { type: 'array' } }
  expect((await dsh.value('subagent', list)).output).toEqual([1])
  expect(args()?.at(-1)).toContain('--json-schema={"type":"object","properties":{"value":{"type":"array"}}')
})

test('rights follow the mode, and a key is passed only if it is named', async () => {
  vi.stubEnv('OPENAI_API_KEY', 'made-up-openai')
  vi.stubEnv('DEEPSEEK_API_KEY', 'made-up-deepseek')
  onTestFinished(() => void vi.unstubAllEnvs())
  const env = { CODEX_API_KEY: `\${OPENAI_API_KEY}` }
  const { here, dsh, args } = await setUp((command) => ({ ...both(command), codex: { command, env, args: ['-mx'] } }))
  const keys = () => here.read('env')?.match(/.*made-up.*/g)

  await dsh.value('subagent', claudeSays({}))
  expect(args()).toEqual(expect.arrayContaining(['--restricted', '--tools=Read,Glob,Grep,Edit,Write']))
  expect(keys()).toBeNull()
  await dsh.value('subagent', codexSays('ok'))
  expect(args()?.join(' ')).toMatch(/^-mx exec .*--sandbox=workspace-write .*network_access=false/)
  expect(keys()).toEqual(['CODEX_API_KEY=made-up-openai'])

  dsh.agent.mode = 'full-access'
  await dsh.value('subagent', codexSays('ok'))
  expect(args()).toContain('--sandbox=danger-full-access')
  await dsh.call('subagent', { provider: 'claude-code', prompt: '/cost' })
  expect(here.read('prompt')).toBe('Task:\n/cost')

  await expect(setUp(() => ({ codex: { args: ['--yolo'] } }))).rejects.toThrow('Its rights follow the mode')
})

test('failures name the cause, and cancelling kills the program', async () => {
  const { here, dsh, failure } = await setUp(both)
  const signedOut = claudeSays({ is_error: true, api_error: 'no_credential', result: 'Not logged in' })
  expect(await failure(signedOut)).toMatch(/not signed in.*claude auth login/)
  expect(await failure(codexFails('unexpected status 401 Unauthorized'))).toMatch(/not signed in.*codex login/)
  expect(await failure(codexFails('overloaded'))).toContain('Codex failed: overloaded')
  expect(await failure(codexPrints())).toContain('it gave no result')
  expect(await failure({ provider: 'codex', prompt: 'crash' })).toContain('it exited with 2. unknown option')
  expect(await failure(claudeSays({ is_error: true, result: 'Boom', modelUsage: { a: spent } }))).toContain('Boom')
  expect(dsh.logged('usage/extra')).toHaveLength(1)

  const stop = new AbortController()
  const running = dsh.call('subagent', { provider: 'codex', prompt: 'hang' }, stop.signal)
  await expect.poll(() => here.read('pid'), { timeout: 20_000 }).toMatch(/\d\n/)
  stop.abort()
  expect((await running).error).toBeDefined()
  await expect.poll(() => isAlive(Number(here.read('pid'))), { timeout: 20_000 }).toBe(false)
  expect(here.read('warned')).toBe('')
})

test('nothing starts unless it is configured, supported and approved', async () => {
  const { dsh, failure, args } = await setUp((command) => ({ codex: { command } }), { answers: [] })
  expect(await failure(claudeSays({}))).toMatch(/provider/)
  expect(await failure({ ...codexSays('ok'), tools: ['read'] })).toContain('codex does not support it')
  expect((await dsh.call('subagent', codexSays('ok'))).status).toBe('denied')
  dsh.agent.mode = 'read-only'
  expect(await failure(codexSays('ok'))).toContain('read-only')
  expect(args()).toBeUndefined()

  const dry = await setUp(both, { dryRun: true })
  expect(await dry.failure(claudeSays({}))).toContain('dry run')
  expect(dry.args()).toBeUndefined()

  const broken = await setUp((command) => ({
    codex: { command: `${command}-missing` },
    'claude-code': { command, env: { KEY: `\${DSH_TEST_UNSET}` } },
  }))
  expect(await broken.failure(codexSays('ok'))).toMatch(/not installed.*npm install -g @openai\/codex/)
  expect(await broken.failure(claudeSays({}))).toContain('DSH_TEST_UNSET, which is not set')
})
