import { expect, test } from 'vitest'
import { key } from '../../support/batch.ts'
import { chatServer } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'

test('a Markdown command may be named like a subcommand, and a name that is unknown costs no request', async () => {
  const here = place({ '.claude/commands/audit.md': 'Audit the dependencies.' })
  const model = await chatServer(['Done.'])
  const unknown = await here.dsh([...model.flags, '/audti'], { env: key })
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean audit?') })
  expect((await here.dsh([...model.flags, '/audit'], { env: key })).code).toBe(0)
  expect(model.requests.map(({ messages }) => messages.at(-1)?.content)).toEqual(['Audit the dependencies.'])
})

test('a lone path is a message when it answers the model', async () => {
  const here = place()
  const model = await chatServer(['Which folder?', 'Done.'])
  await here.dsh([...model.flags, 'Tidy up'], { env: key })
  expect((await here.dsh([...model.flags, '--continue', '/srv'], { env: key })).code).toBe(0)
  expect(model.requests[1].messages.at(-1).content).toBe('/srv')
})
