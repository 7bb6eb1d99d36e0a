import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { slashCommands } from '../../app/render/slash-commands/index.ts'
import { withAttachments } from '../../session/attachments.ts'
import { saveKey } from '../../session/model-setup.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

async function interactive(here, options = {}) {
  const opened = await open(here, { profile: 'terminal', ...options })
  await opened.ctx.plugin(slashCommands(opened.controller)).refresh()
  opened.controller.respondWith()
  return { ...opened, submit: (text: string) => opened.controller.submit({ text }) }
}

test('a running command shows its tail, and a cancel stops the jobs of its own turn only', async () => {
  const job = (command: string) => `await tools.job_start({ command: '${command}' })`
  const script = [
    { code: `${job('sleep 61')}; finish('Started.')` },
    { code: `${job('sleep 62')}; await tools.bash({ command: 'echo so far; sleep 63' })` },
  ]
  const { controller, submit } = await interactive(place(), { script })
  const commands = () => controller.status().running.map(({ command }) => command)
  await controller.ask({ text: 'One.' })
  await controller.send({ text: 'Two.' })
  await expect.poll(() => controller.status().running[2]?.tail).toBe('so far')
  expect(controller.status().wait.what).toBe('bash')
  controller.cancel()
  await expect.poll(commands).toEqual(['sleep 61'])
  const [id] = (await submit('/jobs')).text.split(' ')
  await submit(`/jobs stop ${id}`)
  await expect.poll(commands).toEqual([])
})

test('a wait for the model says so', async () => {
  const script = (_, { signal }) => new Promise((_, reject) => signal.addEventListener('abort', reject))
  const { controller, requests } = await interactive(place(), { script })
  await controller.send({ text: 'Hello.' })
  await expect.poll(() => requests.length).toBe(1)
  expect(controller.status().wait.what).toBe('scripted/model to answer')
})

test('an approval is asked again, with the new diff, if the file changes while it waits', async () => {
  const here = place({ '../out.txt': 'one\n' })
  const { controller } = await interactive(here)
  const ran = controller.run({ code: "await tools.write({ file_path: '../out.txt', content: 'agent' })" })
  const asked = () => controller.status().questions[0]
  await expect.poll(() => asked()?.question.diff).toContain('-one')
  here.write('../out.txt', 'mine\n')
  controller.answer(asked().id, { kind: 'once' })
  await expect.poll(() => asked()?.question.diff).toContain('-mine')
  controller.answer(asked().id, { kind: 'no' })
  await ran
  expect(here.read('../out.txt')).toBe('mine\n')
})

test('the text of an attached file is never part of a !command', async () => {
  const { controller } = await interactive(place())
  await controller.submit(withAttachments('!true', [{ name: 'notes.txt', bytes: Buffer.from('touch made\n') }]))
  expect(controller.events().find(({ type }) => type === 'tool/call').data.args).toEqual({ command: 'true' })
})

test('!command is shown to the model, a path is a message, and /diff leaves out what is undone', async () => {
  const { submit, requests, agent } = await interactive(place(), { script: ['Seen.'] })
  expect((await submit('!echo mar""mot | tee a.txt')).text).toContain('marmot')
  expect((await submit('/diff')).text).toContain('+marmot')
  await submit('/undo')
  expect((await submit('/diff')).text).toBe('The session has changed no files.')
  await expect(submit('/modle x')).rejects.toThrow('Did you mean model?')
  await submit('/tmp is full')
  await agent.idle()
  expect(JSON.stringify(requests[0].messages)).toMatch(/marmot.*\/tmp is full/)
  expect((await submit('/cost')).text).toMatch(/^1 request,/)
})

test('a key takes effect in the open session, whether it is entered or mended in the file', async () => {
  const here = place()
  const { controller, harness } = await interactive(here, { model: 'deepseek/deepseek-flash' })
  const secrets = harness.service('secrets')
  expect(controller.status().problem).toContain('is not set')
  expect(() => saveKey(harness, 'deepseek', 'two words')).toThrow('not a key')
  saveKey(harness, 'deepseek', ' made-up-key-1 \n')
  expect(controller.status().problem).toBeUndefined()
  expect(secrets.mask('made-up-key-1')).toContain('[dsh-key')
  fs.writeFileSync(join(here.home, 'credentials.env'), '# mine\r\nDEEPSEEK_API_KEY=made-up-key-22\r\n')
  expect(secrets.get('DEEPSEEK_API_KEY')).toBe('made-up-key-22')
  vi.stubEnv('DEEPSEEK_API_KEY', 'a-wrong-key')
  expect(saveKey(harness, 'deepseek', 'made-up-key-3')).toContain('also set in your environment')
  expect(secrets.get('DEEPSEEK_API_KEY')).toBe('made-up-key-3')
  vi.unstubAllEnvs()
  expect(here.read('../home/credentials.env')).toBe("# mine\nDEEPSEEK_API_KEY='made-up-key-3'\n")
})

test('/cost asks for prices only if a request had none, and says when the cost leaves some out', async () => {
  const usage = { inputTokens: 1000, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 }
  const here = place({
    'prices.yaml': 'llm: { config: { models: { scripted/model: { prices: { input: 2, output: 2 } } } } }',
  })
  const script = () => ({ text: 'Hello.', usage })
  const { submit, controller } = await interactive(here, { script, patch: [join(here.cwd, 'prices.yaml')] })
  expect((await submit('/cost')).text).toBe('0 requests, 0 tokens in, 0 out.')
  await controller.ask({ text: 'One.' })
  expect((await submit('/cost')).text).toBe('1 request, 1,000 tokens in, 0 out, cost 0.0020.')
  await submit('/model scripted/other')
  await controller.ask({ text: 'Two.' })
  expect((await submit('/cost')).text).toContain('cost 0.0020. That cost leaves out 1 request with no prices.')
})

test('a session that begins with !command is listed under that command, and not as interrupted', async () => {
  const here = place()
  const { submit, close } = await interactive(here)
  await submit('!echo hi')
  await close()
  const { stdout } = await here.dsh(['sessions'])
  expect(stdout).toMatch(/ ok +0 +!echo hi\n/)
})
