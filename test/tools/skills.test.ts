import { rmSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, relative } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const manual = (name: string, description: string, body = `BODY of ${name}\nStep "two".`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`
const at = (name: string, file = 'SKILL.md') => `.agents/skills/${name}/${file}`

test('skills are found, listed and read, and nothing private comes with them', async () => {
  const here = place({
    '.gitignore': '.agents/**\n',
    '.env': manual('leak', 'PRIVATE'),
    '../outside/SKILL.md': manual('outside', 'PRIVATE'),
    'kept/SKILL.md': manual('linked', '>\n  Folded\n  text.'),
    'kept/ref/a.md': 'A',
    '.agents/skills/linked': { symlink: '../../kept' },
    '.agents/skills/outside': { symlink: '../../../outside' },
    '.agents/skills/README.md': 'Not a skill.',
    [at('leak')]: { symlink: '../../../.env' },
    [at('both')]: `\uFEFF${manual('both', 'Use when: the project asks')}`.replaceAll('\n', '\r\n'),
    [at('odd')]: manual('Odd Name', '"Quoted: text"'),
    [at('bare')]: '---\nname: bare\n---\nText',
    [at('broken')]: manual('broken', '[unclosed'),
  })
  onTestFinished(() => rmSync(join(homedir(), '.agents'), { recursive: true }))
  const own = (path: string) => relative(here.cwd, join(homedir(), path))
  here.write(own(at('both')), manual('both', 'From home'))
  here.write(own(at('mine')), manual('mine', 'My own').replaceAll(': ', ':\u00a0'))
  here.write(own(at('mine', 'ref/é b.md')), 'REFERENCE')
  here.write(own(at('mine', '.env')), 'PRIVATE')
  here.write(own(at('mine', 'out')), { symlink: join(here.cwd, '../outside/SKILL.md') })
  const { agent, ctx, requests, warnings } = await open(here, { script: ['Done.'], preset: 'standard' })
  await agent.followup('go')
  expect(requests[0]?.system.match(/^- .*/gm)).toEqual([
    '- Odd Name: Quoted: text',
    '- both: Use when: the project asks',
    '- linked: Folded text.',
    '- mine: My own',
  ])
  expect(requests[0]?.system).not.toMatch(/BODY|PRIVATE/)
  expect(warnings.join('\n')).toMatch(
    /bare.*no description.*broken.*not YAML.*leak.*secret.*odd.*name.*outside.*out of/s,
  )

  const { signal } = new AbortController()
  const skill = async (args: Record<string, string>) => {
    const outcome = await ctx.get('tools')?.dispatcher(agent).call({ name: 'skill', args, signal })
    return outcome?.error?.message ?? outcome?.value
  }
  expect(await skill({ name: 'linked' })).toMatchObject({ content: 'BODY of linked\nStep "two".', files: ['ref/a.md'] })
  expect(await skill({ name: 'mine', file: 'ref/é b.md' })).toMatchObject({ content: 'REFERENCE' })
  expect(await skill({ name: 'mine', file: '.env' })).toContain('secret')
  expect(await skill({ name: 'mine', file: 'out' })).toContain('leads out')
  expect(await skill({ name: 'mine', file: 'ref/../../both/SKILL.md' })).toContain('inside the folder')
  expect(await skill({ name: 'linked', file: 'ref/b.md' })).toContain('Did you mean ref/a.md?')
  expect(await skill({ name: 'minee' })).toContain('Did you mean mine?')
})

test('a loaded skill reaches the model once, and outlasts compaction and a restart', async () => {
  const here = place()
  const script = [
    'None.',
    { code: `await tools.skill({ name: 'a' }); return tools.skill({ name: 'b' })` },
    'Loaded.',
    'Shortened.',
  ]
  const { agent, id, requests, close, logged } = await open(here, { script })
  await agent.followup('one')
  expect(requests[0]?.system).not.toMatch(/skill/i)
  for (const name of ['a', 'b', 'c']) here.write(at(name), manual(name, 'For tests'))
  await agent.followup('two')
  expect(requests[1]?.messages.at(-2)?.text).toContain('- a: For tests')
  expect(JSON.stringify(requests[2]).match(/BODY of \w/g)).toEqual(['BODY of b', 'BODY of a'])
  expect(logged('user/message').filter(({ source }) => source === 'notice')).toHaveLength(1)

  const before = () => agent.session.history.at(-1)?.seq ?? 0
  agent.session.append('context/shorten', { before: before(), length: 10 })
  await agent.followup('three')
  expect(JSON.stringify(requests[3]).match(/BODY of \w/g)).toEqual(['BODY of b', 'BODY of a'])
  agent.session.append('context/summary', { before: before(), text: 'Summary.' })
  await close()

  const again = await open(here, { script: ['Done.'], session: id })
  await again.agent.followup('four')
  expect(again.requests[0]?.system.match(/BODY of \w/g)).toEqual(['BODY of b', 'BODY of a'])
})
