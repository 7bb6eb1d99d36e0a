import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const on = (matcher: string, command: string, more = {}) => ({
  matcher,
  hooks: [{ type: 'command', command, ...more }],
})
const say = (answer: object) => `echo '${JSON.stringify(answer)}'`
const decide = (hookSpecificOutput: object) => say({ hookSpecificOutput })
const project = (hooks: object, files = {}) =>
  place({ '.dsh/hooks.json': `\uFEFF${JSON.stringify({ hooks })}`, ...files })
const write = `await tools.write({ file_path: 'a.txt', content: 'x' })`

test.each([
  ['echo Not today >&2; exit 2', 'Not today'],
  [decide({ permissionDecision: 'deny', permissionDecisionReason: 'By JSON' }), 'By JSON'],
  [decide({ permissionDecision: 'ask', permissionDecisionReason: 'Sure?' }), 'Sure?'],
  [decide({ permissionDecision: 'maybe' }), 'could not be run'],
  [`echo Checking; ${say({ decision: 'block', reason: 'After a line' })}`, 'After a line'],
  ['./missing.sh', 'exit code 127'],
  ['[ "$(no-such-jq .tool_name)" = Write ] && exit 2; exit 0', 'no-such-jq: command not found'],
  ['echo Checking; /opt/none/bin/jq .; exit 0', 'jq: No such file'],
  ['echo ModuleNotFoundError: yaml >&2; exit 1', 'could not be run'],
  ['source missing.sh', 'could not be run'],
  ['cd missing && ./guard.sh', 'could not be run'],
  [`${process.execPath} --input-type=module -e 'import "left-padd"'`, 'could not be run'],
  [`echo Checking; ${say({ decision: 'block', reason: 'Between lines' })}; echo Done`, 'Between lines'],
  [decide({ permission_decision: 'deny' }), 'Did you mean permissionDecision?'],
  ['sleep 30', 'timed out', 0.05],
])('the hook %s denies a call in a program', async (command, reason, timeout = 30) => {
  const here = project({ PreToolUse: [on('Edit|Write', command, { timeout })] })
  const { run } = await open(here, { trust: true, mode: 'full-access' })
  expect((await run(write)).error?.message).toContain(reason)
  expect(existsSync(join(here.cwd, 'a.txt'))).toBe(false)
})

test('a Stop hook whose script is missing warns, and does not keep the turn going', async () => {
  const missing = `echo "python3: can't open file 'gone.py': [Errno 2] No such file or directory" >&2; exit 2`
  const here = project({ Stop: [on('', missing)] })
  const { agent, warnings } = await open(here, { trust: true, mode: 'full-access', script: ['Done.'] })
  expect(await agent.followup('Go.')).toEqual({ reason: 'done', text: 'Done.' })
  expect(warnings).toEqual([expect.stringContaining('could not be run')])
})

test('a key of its own in the answer of a hook is no decision', async () => {
  const here = project({ PreToolUse: [on('Write', say({ revision: 'abc' }))] })
  const { run } = await open(here, { trust: true, mode: 'full-access' })
  expect((await run(write)).ok).toBe(true)
})

test('a hook with args gets them as they are', async () => {
  const args = ['${CLAUDE_PROJECT_DIR}/my guard.sh', '$HOME; *']
  const here = project({ PreToolUse: [on('Write', 'sh', { args })] }, { 'my guard.sh': 'echo "$1" >&2; exit 2' })
  const { run } = await open(here, { trust: true, mode: 'full-access' })
  expect((await run(write)).error?.message).toContain('blocked it: $HOME; *')
})

test("disableAllHooks turns off the hooks of its own file, says so, and leaves the user's on", async () => {
  const blocking = (reason: string) => ({ PreToolUse: [on('Write', `echo ${reason} >&2; exit 2`)] })
  const here = place({ '.dsh/hooks.json': JSON.stringify({ disableAllHooks: true, hooks: blocking('Project') }) })
  const first = await open(here, { trust: true, mode: 'full-access' })
  expect((await first.run(write)).ok).toBe(true)
  expect(first.warnings).toEqual([expect.stringContaining('because it sets disableAllHooks')])
  here.write('../home/hooks.json', JSON.stringify(blocking('User')))
  const second = await open(here, { trust: true, mode: 'full-access' })
  expect((await second.run(write)).error?.message).toContain('blocked it: User')
})

test('a hook needs trust, and its allow lifts nothing', async () => {
  const here = project({ PreToolUse: [on('*', decide({ permissionDecision: 'allow' }))] })
  const untrusted = await open(here)
  expect(untrusted.warnings).toEqual([expect.stringContaining('Skipped .dsh/hooks.json')])
  const { run } = await open(here, { trust: true, mode: 'read-only' })
  expect((await run(write)).error?.message).toContain('mode is read-only')
})

test('hooks are confined, read the call as Claude Code gives it, rewrite it and remark on it', async () => {
  const after = 'cat > "$CLAUDE_PROJECT_DIR/seen.json"; cat .env >&2; touch .dsh/x; echo Lint it >&2; exit 2'
  const hooks = {
    PreToolUse: [on('Write', decide({ updatedInput: { content: 'y' } }))],
    PostToolUse: [on('Wri.*', after)],
  }
  const here = project(hooks, { '.env': 'PRIVATE' })
  const { report } = await (await open(here, { trust: true })).report(write)
  expect(report).toContain('Lint it')
  expect(report).not.toContain('PRIVATE')
  expect(existsSync(join(here.cwd, '.dsh/x'))).toBe(false)
  expect(JSON.parse(readFileSync(join(here.cwd, 'seen.json'), 'utf8'))).toMatchObject({
    hook_event_name: 'PostToolUse',
    transcript_path: '/dev/null',
    tool_name: 'Write',
    tool_input: { file_path: join(here.cwd, 'a.txt'), content: 'y' },
    tool_response: { created: true },
  })
})

test('hooks add to a prompt or block it, prolong a turn, and notify', async () => {
  const here = project({
    UserPromptSubmit: [on('', 'grep -q forbidden && { echo No way >&2; exit 2; }; echo CONTEXT')],
    Stop: [on('', `grep -q '"stop_hook_active":true' || ${say({ decision: 'block', reason: 'Test first' })}`)],
    Notification: [on('idle_prompt', 'cat > notified.json')],
    PreCompact: [],
  })
  const { controller, requests, warnings, close } = await open(here, { trust: true, script: ['One.', 'Two.'] })
  controller.respondWith()
  expect(await controller.ask({ text: 'forbidden' })).toMatchObject({
    reason: 'rejected',
    message: expect.stringContaining('No way'),
  })
  expect((await controller.ask({ text: 'go' })).text).toBe('Two.')
  expect(JSON.stringify(requests[1]?.messages)).toMatch(/CONTEXT.*Test first/)
  expect(JSON.stringify(requests)).not.toContain('forbidden')
  expect(warnings).toEqual([expect.stringContaining('PreCompact are not supported')])
  await close()
  expect(readFileSync(join(here.cwd, 'notified.json'), 'utf8')).toContain('idle_prompt')
})

test('the file may have comments and trailing commas, and a matcher that names no tool is reported once', async () => {
  const matchers = [
    'Edit|Wirte',
    'Teleport',
    'Teleport',
    'mcp__none__.*',
    'Edit|NotebookEdit',
    'Web.*',
    'job_start',
    '',
  ]
  const groups = [...matchers.map((matcher) => on(matcher, 'true')), on('Write', 'echo Not today >&2; exit 2')]
  const listed = groups.map((group) => `${JSON.stringify(group)}, /* why */\r\n`).join('')
  const here = place({ '.dsh/hooks.json': `// Our guards\r\n{ "hooks": { "PreToolUse": [${listed}], }, }` })
  const { run, warnings } = await open(here, { trust: true, mode: 'full-access' })
  expect((await run(write)).error?.message).toContain('Not today')
  await run('return 1')
  expect(warnings).toEqual([
    expect.stringContaining('Wirte in a matcher names no tool. Did you mean Write?'),
    expect.stringContaining('The matcher Teleport names no tool'),
    expect.stringContaining('The matcher mcp__none__.* names no tool'),
  ])
})

test("Claude Code's deny rules are named as not in force, until the project has its own", async () => {
  const here = place({ '.claude/settings.json': JSON.stringify({ permissions: { deny: ['Bash(rm:*)'] } }) })
  expect((await open(here)).warnings).toEqual([expect.stringContaining('deny rules in .claude/settings.json')])
  here.write('.dsh/config.yaml', 'policy: { config: { deny: [{ command: rm }] } }')
  expect((await open(here, { trust: true })).warnings).toEqual([])
})
