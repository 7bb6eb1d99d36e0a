import { expect, onTestFinished, test, vi } from 'vitest'
import { boot, defineTool, z } from '../../index.ts'
import { chatServer } from '../support/chat-server.ts'
import { place } from '../support/place.ts'

const wordCount = defineTool({
  name: 'word_count',
  description: 'Count the words in a text.',
  input: z.object({ text: z.string() }),
  output: z.object({ words: z.number() }),
  readOnly: true,
  run: ({ text }) => ({ words: text.split(/\s+/).filter(Boolean).length }),
})

test('run and ask share one session, until the harness is disposed', async () => {
  const { cwd, home } = place()
  const { url, env, requests } = await chatServer([{ code: 'return store.get("count")' }, 'Two words.'])
  vi.stubEnv('DEEPSEEK_API_KEY', env.DEEPSEEK_API_KEY)
  const dsh = await boot({ cwd, home, baseUrl: url, tools: [wordCount] })
  onTestFinished(dsh.dispose)
  const outcome = await dsh.run('store.set("count", await tools.word_count({ text: "a b" })); return 1')
  expect(await dsh.ask('How many?')).toEqual({
    text: 'Two words.',
    session: outcome.session,
    usage: { inputTokens: 2000, outputTokens: 40, cacheReadTokens: 0, cacheWriteTokens: 0 },
  })
  expect(requests[0].messages[0].content).toContain('word_count(args: { text: string }): Promise<{ words: number }>')
  expect(requests[1].messages.at(-1).content).toBe('{"words":2}')
  await dsh.dispose()
  await expect(dsh.run('1')).rejects.toThrow('disposed')
})
