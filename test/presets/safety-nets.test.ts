import { expect, test } from 'vitest'
import { collectEffects } from '../../session/changes.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

test.each(['../home/config.yaml', '../home/hooks.json', '.dsh/config.yaml'])(
  '%s is named when it is a link that leads nowhere',
  async (name) => {
    const { warnings } = await open(place({ [name]: { symlink: 'moved-away' } }), { trust: true })
    expect(warnings).toEqual([expect.stringMatching(/is not used\. It is a link to moved-away, which cannot be/)])
  },
)

test('a disabled policy is announced at the start', async () => {
  const { warnings } = await open(place({ '../home/config.yaml': 'policy: { disabled: true }' }), { mode: 'read-only' })
  expect(warnings).toEqual([expect.stringContaining('neither the mode nor any rule applies')])
})

test('a policy that is disabled while dsh runs is announced once', async () => {
  const here = place()
  const { harness, warnings } = await open(here)
  for (const other of ['', 'jobs: { disabled: true }']) {
    here.write('../home/config.yaml', `policy: { disabled: true }\n${other}`)
    await harness.service('rows').refresh()
  }
  expect(warnings).toEqual([expect.stringContaining('The policy row is disabled')])
})

test('with snapshots off, the log says that what a command changed is not known', async () => {
  const here = place({ '../home/config.yaml': 'snapshots: { disabled: true }' })
  const { run, agent, harness } = await open(here, { mode: 'full-access' })
  await run(`await tools.bash({ command: 'touch a' })`)
  expect(collectEffects(agent.session.read(), harness.service('sessions')).gaps).toEqual([
    'What the shell changed was not recorded: the snapshots row is off',
  ])
})
