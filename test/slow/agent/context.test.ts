import { expect, test } from 'vitest'
import { CallTree } from '../../../base/call-tree.ts'
import { open } from '../../support/harness.ts'
import { emit, windowed, worker } from '../../support/small-window.ts'

test('a 1,000-step session on a small window finishes through repeated compaction, keeps its audit, and resumes', async () => {
  const here = windowed(6000)
  const options = { preset: 'standard', tools: [emit], maxSteps: 2000 }
  const { agent, logged, close, id } = await open(here, { ...options, script: worker(6000, 1000, 300) })
  expect(await agent.followup('THE TASK')).toEqual({ reason: 'done', text: 'Done.' })
  expect(logged('context/summary').length).toBeGreaterThan(20)
  expect(logged('request/aside')).toHaveLength(logged('context/summary').length)
  expect(new CallTree(agent.session.read()).roots).toHaveLength(999)
  await close()
  const again = await open(here, { ...options, session: id, script: worker(6000, 2, 300) })
  expect((await again.agent.followup('More.')).reason).toBe('done')
})
