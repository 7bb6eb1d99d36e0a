import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { forkSession } from '../../../session/fork.ts'
import { open } from '../../support/harness.ts'
import { place } from '../../support/place.ts'

test('a fork has the conversation and the store up to its turn, and outlives its source', async () => {
  const here = place()
  const set = (letter: string) => ({ code: `store.set('key', '${letter}'.repeat(20000))` })
  const source = await open(here, { script: [set('a'), 'First.', set('b'), 'Second.'] })
  await source.agent.followup('apples')
  await source.agent.followup('pears')
  const sessions = source.harness.service('sessions')
  expect(() => forkSession(sessions, source.id, 3)).toThrow('finished turns are 1 to 2')
  const { session } = await here.json(['fork', '--turn', '1'])
  await source.close()
  sessions.remove(source.id)
  const branch = await open(here, { session, script: ['Third.'] })
  await branch.agent.followup('plums')
  const said = branch.requests[0]?.messages.filter(({ role }) => role === 'user').map(({ text }) => text)
  expect(said).toEqual(['apples', 'plums'])
  expect((await branch.run(`return store.get('key')`)).value).toBe('a'.repeat(20000))
})

test('sessions are listed and searched, and deleted with their values and snapshots', async () => {
  const here = place()
  const usage = { inputTokens: 1200, outputTokens: 34, cacheReadTokens: 0, cacheWriteTokens: 0 }
  const talk = await open(here, { script: [{ text: 'It is in Invoices.', usage }] })
  await talk.agent.followup('where is it?')
  const shell = await open(here, { mode: 'full-access' })
  await shell.run(`await tools.bash({ command: 'seq 20000 | tee numbers' }); throw new Error('no')`)
  await Promise.all([talk.close(), shell.close()])
  const longAgo = new Date(Date.now() - 40.5 * 86_400_000)
  fs.utimesSync(join(here.home, 'sessions', `${shell.id}.jsonl`), longAgo, longAgo)
  const kept = () => ['sessions', 'values', 'snapshots'].map((name) => fs.readdirSync(join(here.home, name)).length)
  expect(kept()).toEqual([2, 1, 1])

  expect((await here.dsh(['sessions'])).stdout).toMatch(/done +1,234 +where is it\?\n.*40 days ago +failed/)
  expect(await here.json(['sessions', 'invoice'])).toMatchObject([{ id: talk.id }])
  expect(await here.json(['sessions', 'nowhere', '--delete-older-than', '0'])).toEqual({ deleted: [] })
  expect(await here.json(['sessions', '--delete-older-than', '30'])).toEqual({ deleted: [shell.id] })
  expect(kept()).toEqual([1, 0, 0])
})
