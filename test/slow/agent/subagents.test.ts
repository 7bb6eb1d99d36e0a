import { expect, test } from 'vitest'
import { chatServer } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'

const count = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] }

test('a program that maps 20 children is killed halfway, and resumes without asking a finished child again', async () => {
  const at = place({
    'map.ts': `
      const output_schema = ${JSON.stringify(count)}
      const all = await Promise.all(Array.from({ length: 20 }, (_, n) => tools.subagent({ prompt: String(n), output_schema })))
      return all.map(({ output }) => output.n)`,
  })
  let [stalled, resumed] = [0, false]
  const taskIn = ({ messages }) => Number(messages.findLast(({ role }) => role === 'user').content)
  // The first ten finish. The next ones take a step and then wait for a reply, until every slot is taken.
  const answer = () => {
    const request = server.requests.at(-1)
    const n = taskIn(request)
    if (request.messages.at(-1).role === 'user') return { tool: 'glob', args: { pattern: '*' } }
    if (resumed || n < 10) return { tool: 'submit_result', args: { n: n ** 2 } }
    if (++stalled === 8) first.child.kill('SIGKILL')
    return new Promise<never>(() => {})
  }
  const server = await chatServer(Array(60).fill(answer))
  const first = at.start(['run', 'map.ts', '--preset', 'standard', ...server.flags], { env: server.env })
  expect(await first.done).toMatchObject({ code: null })
  const before = server.requests.length
  resumed = true
  const outcome = await at.json(['run', '--resume', ...server.flags], { env: server.env })
  expect(outcome.value).toEqual(Array.from({ length: 20 }, (_, n) => n * n))
  const asked = server.requests.slice(before).map(taskIn)
  expect(asked.sort()).toEqual([10, 11, 12, 13, 14, 15, 16, 17, 18, 18, 19, 19])
})
