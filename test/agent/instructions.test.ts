import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const script = () => 'Done.'

test('files come from the home, then from the repository root down, and a change is announced', async () => {
  const here = place({
    '../home/AGENTS.md': 'HOME RULE',
    '../AGENTS.md': 'ABOVE RULE',
    '.git/HEAD': '',
    'CLAUDE.md': '\uFEFFROOT RULE\r\nline two\r\n',
    'AGENTS.md': { symlink: 'CLAUDE.md' },
    'café x/AGENTS.md': '\uFEFFMIDDLE RULE',
    'café x/app/AGENTS.md': `NEAR RULE ${'x'.repeat(50_000)}`,
    'café x/app/deep/AGENTS.md': 'BELOW RULE',
  })
  const cwd = join(here.cwd, 'café x/app')
  const { agent, requests, warnings, logged } = await open({ ...here, cwd }, { script, preset: 'standard' })
  await agent.followup('one')
  const system = requests[0]?.system
  expect(system?.match(/[A-Z]+ RULE/g)).toEqual(['HOME RULE', 'ROOT RULE', 'MIDDLE RULE', 'NEAR RULE'])
  expect(system).toContain('>\nROOT RULE\nline two\n<')
  expect(system).toContain('[18010 characters cut.')
  expect(logged('request/system')[0]?.text).toBe(system)

  here.write('CLAUDE.md', 'NEW RULE')
  await agent.followup('two')
  expect(requests[1]?.system).toBe(system)
  expect(requests[1]?.messages.at(-2)?.text).toMatch(/replace the earlier.*NEW RULE/s)
  expect(warnings).toEqual([expect.stringContaining('instructions.maxChars')])
})

test('a file that is unfit, or a link to what is private, is left out with a warning in any mode', async () => {
  const here = place({ '.env': 'PRIVATE', '../notes.md': 'PRIVATE', '.git/config': 'PRIVATE', '../.git/stray': '' })
  const { agent, requests, warnings } = await open(here, { script, preset: 'standard', mode: 'full-access' })
  for (const [content, reason] of [
    [{ symlink: '.env' }, 'secret'],
    [{ symlink: '.git/config' }, 'secret'],
    [{ symlink: '../notes.md' }, 'out of the repository'],
    [{ symlink: 'AGENTS.md' }, 'loop'],
    [Buffer.from('PRIVATE é', 'latin1'), 'UTF-8'],
    ['PRIVATE'.repeat(200_000), 'limit is 1 MB'],
  ] as const) {
    rmSync(join(here.cwd, 'AGENTS.md'), { force: true })
    here.write('AGENTS.md', content)
    expect((await agent.followup('go')).reason).toBe('done')
    expect(warnings.pop()).toContain(reason)
  }
  expect(JSON.stringify(requests)).not.toContain('PRIVATE')
})
