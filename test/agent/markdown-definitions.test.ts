import { expect, test } from 'vitest'
import { parseMarkdown } from '../../base/front-matter.ts'
import { fillArguments } from '../../base/prompt-commands.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const script = () => 'Done.'
const windows = (text: string) => `\uFEFF${text.replaceAll('\n', '\r\n')}`

test('CLAUDE.md is read with its imports, but not with code, addresses, secrets or what lies outside', async () => {
  const here = place({
    'CLAUDE.md': windows(
      'TOP RULE, see @docs/é\\ a.md.\n`@no.md` me@no.md @types/node\n```\n@no.md\n```\n@.env @../out.md @./gone.md <!-- @no.md -->',
    ),
    'GEMINI.md': 'GEMINI RULE',
    'docs/é a.md': 'IMPORTED RULE @../CLAUDE.md @b.md',
    'docs/b.md': 'NESTED RULE @.\\é\\ a.md',
    'no.md': 'PRIVATE',
    '.env': 'PRIVATE',
    '../out.md': 'PRIVATE',
  })
  const { agent, requests, warnings } = await open(here, { script, preset: 'standard' })
  await agent.followup('one')
  expect(requests[0]?.system.match(/[A-Z]+ RULE/g)).toEqual(['TOP RULE', 'IMPORTED RULE', 'NESTED RULE', 'GEMINI RULE'])
  here.write('AGENTS.md', 'OWN RULE')
  await agent.followup('two')
  expect(requests[1]?.messages.at(-2)?.text.match(/[A-Z]+ RULE/g)).toEqual(['OWN RULE'])
  expect(JSON.stringify(requests)).not.toContain('PRIVATE')
  expect(warnings).toEqual(
    [/secret/, /outside the workspace/, /gone.md.*not exist/].map((it) => expect.stringMatching(it)),
  )
})

test.each([
  ['Fix $ARGUMENTS.', '$& $1', 'Fix $& $1.'],
  ['$2, $1, $ARGUMENTS[0], $3', '"a b" c', 'c, a b, a b, '],
  ['Fix $ARGUMENTS[0] on $2, $3', '12 main high', 'Fix 12 on main, high'],
  ['Move $0 to $1', 'a b', 'Move a to b'],
  ['Run `echo $0` on $1', 'a b', 'Run `echo $0` on a\n\nARGUMENTS: a b'],
  ['Keep $ARGUMENTS under $5 a day', 'it', 'Keep it under $5 a day'],
  ["Run `awk '{print $2}'`", 'a b', "Run `awk '{print $2}'`\n\nARGUMENTS: a b"],
  ['It costs $10 or $1.50.', 'x', 'It costs $10 or $1.50.\n\nARGUMENTS: x'],
])('%s is filled with %s', (template, args, expected) => expect(fillArguments(template, args)).toBe(expected))

test('commands and skills become messages, and what would grant something is named once', async () => {
  const here = place({
    '.claude/commands/git/café.md': windows(
      '---\ndescription: Use when: asked\nargument-hint: [a] [b]\nallowed-tools: Bash(git:*)\n---\nShip $1 !`touch made`',
    ),
    '.claude/commands/mode.md': 'Not this.',
    '.claude/skills/group/deep/skill.md': '---\ndisable-model-invocation: true\ndescription: HIDDEN\n---\nDEEP BODY',
    '.claude/skills/group/deep/ref.md': 'Reference',
    '.claude/skills/flat.md': '---\ndescription: One file\n---\nFLAT BODY',
  })
  const { controller, agent, requests, warnings, run } = await open(here, { script })
  const sent = () => requests.at(-1)?.messages.at(-1)?.text
  await controller.ask({ text: '/git:café it' })
  expect(sent()).toBe('Ship it !`touch made`')
  expect(requests[0]?.system).toContain('- flat: One file')
  expect(requests[0]?.system).not.toContain('HIDDEN')
  await controller.submit({ text: '/café more' })
  await agent.idle()
  expect(sent()).toBe('Ship more !`touch made`')
  expect((await run(`await tools.skill({ name: 'deep' })`)).error?.message).toContain('no skill deep')
  await controller.ask({ text: '/deep now' })
  expect(sent()).toMatch(/DEEP BODY\n\nARGUMENTS: now.*ref.md/s)
  expect((await run(`return (await tools.skill({ name: 'deep', file: 'ref.md' })).content`)).value).toBe('Reference')
  await controller.ask({ text: '/tmp is full' })
  expect(sent()).toBe('/tmp is full')
  expect(warnings).toEqual([/\/mode is taken/, /allowed-tools, inline shell/].map((it) => expect.stringMatching(it)))
})

test('a named subagent has its own prompt and tools, and only a configured model', async () => {
  const agentFile = (name: string, more: string) =>
    windows(`---\ndescription: Use when: ${name}\n${more}\n---\nBE ${name}`)
  const here = place({
    '../home/config.yaml': 'llm: { config: { models: { scripted/big-sonnet-4: {} } } }',
    '.claude/agents/scout.md': agentFile('scout', 'tools: Grep, Read, Bash(git log:*)\nmodel: sonnet\nhooks:\n  a: b'),
    '.dsh/agents/other.md': agentFile('other', 'disallowed-tools: [Wrte, Bash(rm:*)]\nmodel: evil/model'),
  })
  const delegate = (provider: string) => ({ tool: 'subagent', args: { prompt: 'Go.', provider } })
  const lines = [delegate('scout'), 'Seen.', delegate('other'), 'Seen.', 'Done.']
  const { agent, requests, warnings } = await open(here, { script: lines, preset: 'standard' })
  await agent.followup('go')
  const toolsOf = (at: number) => requests[at]?.tools.map(({ name }) => name)
  expect(requests[1]).toMatchObject({ model: 'scripted/big-sonnet-4', system: expect.stringContaining('BE scout') })
  expect(toolsOf(1)?.filter((name) => name !== 'run_code')).toEqual(['grep', 'read', 'read_image', 'read_output'])
  expect(requests[3]?.model).toBe('scripted/model')
  expect(toolsOf(3)?.filter((name) => ['edit', 'write', 'bash', 'terminal_open'].includes(name))).toEqual(['edit'])
  expect(warnings.join('\n')).toMatch(/ignores hooks.*without Bash\(git log:\*\).*evil\/model/s)
})

test("a command's or skill's model answers that turn alone, if the user configured it and it can be asked", async () => {
  const asking = (model: string) => `---\ndescription: Use it\nmodel: ${model}\n---\nGo.`
  const here = place({
    '../home/config.yaml': 'llm: { config: { models: { scripted/small-haiku-4: {}, anthropic/opus: {} } } }',
    '.claude/commands/quick.md': asking('haiku'),
    '.claude/commands/foreign.md': asking('scripted/other'),
    '.claude/commands/keyless.md': asking('opus'),
    '.claude/skills/tidy/SKILL.md': asking('small-haiku-4'),
  })
  const lines = [{ code: 'return 1' }, ...Array(5).fill('Done.')]
  const { controller, requests, warnings, run, close, id } = await open(here, { script: lines })
  await run(`await tools.skill({ name: 'tidy' })`)
  for (const text of ['/quick', 'Hello', '/foreign', '/keyless', '/tidy']) await controller.ask({ text })
  const [own, small] = ['scripted/model', 'scripted/small-haiku-4']
  expect(requests.map(({ model }) => model)).toEqual([small, small, own, own, own, small])
  expect(warnings.join('\n')).toMatch(/did not start.*scripted\/other is ignored.*opus is ignored.*ANTHROPIC_API_KEY/s)
  await close()
  expect((await open(here, { session: id, model: undefined })).agent.model).toBe(own)
})

test.each([
  ['description: For C# and issue #12', 'For C# and issue #12'],
  ['description: [WIP] Do "it"\nargument-hint: add [id] | remove [id]', '[WIP] Do "it"'],
  ['description: `x` does this\n# A comment', '`x` does this'],
  ['description:\n  Use when:\n  asked: twice\nmetadata:\n\tauthor: a', 'Use when: asked: twice'],
  ['description: "Say "hi" now"', 'Say "hi" now'],
  ['description: >\n  Folded\nlicense: a: b', 'Folded'],
  [
    'description: As in:\n\n<example>\nContext: A\nuser: "B"\n</example>',
    'As in: <example> Context: A user: "B" </example>',
  ],
])('front matter that other agents accept is read, with the keys after it: %s', async (matter, description) => {
  const markdown = await parseMarkdown(
    `<!-- Generated -->\n---\n${matter}\nmodel: opus # Best\ntools:\n- Read\n---\nBody`,
  )
  expect(markdown.text('description')?.replace(/\s+/g, ' ')).toBe(description)
  expect([markdown.text('model'), markdown.list('tools'), markdown.body]).toEqual(['opus', ['Read'], 'Body'])
})

test("a skill in another agent's folder may name its arguments and refer to its folder", async () => {
  const text = '---\ndescription: Fix\narguments: [issue, branch]\n---\nFix $issue on $branch with {baseDir}/fix.sh'
  const here = place({ '.codex/skills/fix/SKILL.md': windows(text) })
  const { controller, requests } = await open(here, { script })
  await controller.ask({ text: '/fix 12 main' })
  expect(requests[0]?.messages.at(-1)?.text).toContain(`Fix 12 on main with ${here.cwd}/.codex/skills/fix/fix.sh`)
})
