import { join } from 'node:path'
import { expect, test } from 'vitest'
import { chatServer } from '../../support/chat-server.ts'
import { hasIsolatedVm, isAlive, place, root } from '../../support/place.ts'

const rename = `const { matches } = await tools.grep({ pattern: 'calcTotal' })
for (const file_path of new Set(matches.map((m) => m.path))) {
  await tools.edit({ file_path, old_string: 'calcTotal', new_string: 'cartTotal', replace_all: true })
}
return matches.length`

test('the main job: a rename across files in one program and two requests, then --continue', async () => {
  const here = place({}, join(root, 'examples/shop'))
  const { requests, flags, env } = await chatServer([{ code: rename }, 'Renamed.', 'You are welcome.'])
  const { code, stdout, stderr } = await here.dsh(['--preset', 'code', ...flags, 'Rename calcTotal'], { env })
  expect([code, stdout, requests.length]).toEqual([0, 'Renamed.\n', 2])
  expect(stderr).toMatch(/1 │ const \{ matches \}.*line 3 +✓ edit src\/total.js/s)
  expect(Object.values(here.tree()).filter((text) => text.includes('cartTotal'))).toHaveLength(3)
  expect(JSON.stringify(here.tree())).not.toContain('calcTotal')
  expect(requests[0].messages[0].content).toContain('declare const tools')
  expect(requests[1].messages.slice(3)).toMatchObject([
    { reasoning_content: 'thought 1' },
    { role: 'tool', content: '5' },
  ])

  const [program] = (await here.json(['audit'])).programs
  expect(program.calls.map(({ line, tool }) => `${line} ${tool}`)).toEqual(['1 grep', '3 edit', '3 edit', '3 edit'])

  const next = await here.dsh(['--continue', '--json', ...flags], {
    env,
    input: `Thanks. My key is ${env.DEEPSEEK_API_KEY}`,
  })
  expect(next.stdout.trim().split('\n').map(JSON.parse).at(-1)).toMatchObject({
    type: 'turn/end',
    data: { turn: 2, reason: 'done' },
  })
  expect(requests[2].messages.slice(0, 5)).toEqual(requests[1].messages)
  const session = (await here.json(['sessions']))[0].id
  expect(here.read(`../home/sessions/${session}.jsonl`) + next.stdout).not.toContain(env.DEEPSEEK_API_KEY)
})

test('Ctrl-C closes the turn, ends the children and exits 130', async () => {
  const here = place()
  const { flags, env } = await chatServer([
    { code: `await tools.bash({ command: 'sleep 100 & echo $! > pid; wait' })` },
  ])
  const { child, done } = here.start(['--mode', 'full-access', ...flags, 'Wait'], { env })
  await expect.poll(() => here.read('pid')).toMatch(/\d\n/)
  child.kill('SIGINT')
  expect((await done).code).toBe(130)
  expect(isAlive(Number(here.read('pid')))).toBe(false)
  expect((await here.dsh(['log'])).stdout).toMatch(/"turn\/end".*"cancelled".*\n$/)
})

test.each([
  [['a task'], /DEEPSEEK_API_KEY.*dsh demo/],
  [['--presett', 'x', 'a task'], /unknown option '--presett'/],
  [['--preset', 'cod', 'a task'], /Unknown preset cod\. Did you mean code/],
  [['--model', 'deepsek/x', 'a task'], /Unknown provider deepsek/],
  [['audit'], /no session/],
])('dsh %s exits 2 with one message', async (args, message) => {
  const { code, stderr } = await place().dsh(args)
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)])
  expect(stderr).not.toMatch(/\n\s+at /)
})

test('a wrong key names its variable', async () => {
  const { flags, env, requests } = await chatServer([{ status: 401 }])
  expect(await place().dsh([...flags, 'a task'], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('DEEPSEEK_API_KEY'),
  })
  expect(requests).toHaveLength(1)
})

test('the demo says that its model is scripted, and ends with the audit', async () => {
  const here = place()
  const { code, stdout } = await here.dsh(['demo'])
  expect(code).toBe(0)
  expect(stdout).toMatch(/scripted.*2 checks passed.*Program 1.*The session changed 3 files/s)
  expect(stdout).toContain(`Engine: ${hasIsolatedVm ? 'isolated-vm' : 'quickjs'}`)
  expect(here.tree()).toEqual({})
})
