import { expect, test } from 'vitest'
import { chatServer } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'

test('a one-shot task does not call a program ok if its command failed', async () => {
  const { flags, env } = await chatServer([{ code: `await tools.bash({ command: 'exit 226' })` }, 'Over'])
  const { stderr } = await place().dsh([...flags, 'Go'], { env })
  expect(stderr).toContain('ended, 1 command failed · 1 call')
})
