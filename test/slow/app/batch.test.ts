import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { batchOf, effect, key, namesOf, repository, waitForGo } from '../../support/batch.ts'
import { chatServer, serve } from '../../support/chat-server.ts'
import { hasSandbox } from '../../support/place.ts'

const batch = ['batch', 'b.yaml']
const mode = hasSandbox ? [] : ['--mode', 'full-access']
const statuses = ({ tasks }) => tasks.map(({ status }) => status)

test('the program goes first, the model is asked only where it or the check fails, and a failure spares the rest', async () => {
  const program = `${effect('p')}if ((await tools.glob({ pattern: 'odd' })).paths.length) throw new Error('too odd')`
  const here = batchOf({ program, check: ['! test -f broken', 'true'], prompt: 'Migrate it' }, [
    'plain',
    'throws',
    'checked',
    { name: 'hopeless', prompt: null },
    { name: 'unreachable', workspace: 'file:///no/such/repository' },
  ])
  for (const file of ['throws/odd', 'checked/broken', 'hopeless/broken']) here.write(file, '')
  const model = await chatServer([
    'Done by hand.',
    { code: `await tools.bash({ command: 'rm broken' }); finish('Mended.')` },
  ])
  const args = [...batch, '--jobs', '1', ...mode, ...model.flags]
  const { code, stdout } = await here.dsh(args, { env: key })
  expect(code).toBe(1)
  expect(stdout).toMatch(/plain +passed +effects +0 +dsh audit \w+\nthrows +passed, by the model +effects +1,020/)
  expect(stdout).toMatch(/checked +passed, by the model +broken, effects.*hopeless +FAILED.*unreachable +not started/s)
  expect(stdout).toMatch(/hopeless: The check failed \(exit 1\).*unreachable: Cannot clone/s)
  const told = model.requests.map(({ messages }) => messages.at(-1)?.content)
  expect(told).toEqual([
    expect.stringMatching(/Migrate it.*too odd.*Do not repeat them.*write effects/s),
    expect.stringMatching(/Migrate it.*write effects.*! test -f broken.*exit 1/s),
  ])

  const { tasks } = await here.json(args, { env: key })
  expect(tasks.map(({ ok }) => ok)).toEqual([true, true, true, false, false])
  expect([model.requests.length, here.read('plain/effects'), here.read('hopeless/effects')]).toEqual([2, 'p', 'p'])
  expect(fs.readFileSync(tasks[0].diff, 'utf8')).toContain('+++ b/effects\n@@ -0,0 +1,1 @@\n+p')
  const { programs } = await here.json(['audit', tasks[0].session])
  expect(programs.flatMap(({ calls }) => calls.map(({ tool }) => tool))).toEqual(['read', 'write', 'glob', 'bash'])
  await here.dsh(['undo', tasks[0].session])
  expect(here.read('plain/effects')).toBe('')
})

test.each(['SIGKILL', 'SIGINT'] as const)('after %s a batch goes on, and repeats no effect', async (signal) => {
  const here = batchOf({ program: effect('1') + waitForGo + effect('2') }, namesOf(4))
  here.write('t0/go', '')
  const first = here.start([...batch, '--jobs', '2'])
  await expect.poll(() => namesOf(4).map((name) => here.read(`${name}/effects`))).toEqual(['12', '1', '1', ''])
  expect(await here.dsh(batch)).toMatchObject({ code: 1, stderr: expect.stringContaining('Another dsh is running') })
  first.child.kill(signal)
  expect((await first.done).code).toBe(signal === 'SIGINT' ? 130 : null)
  for (const name of namesOf(4)) here.write(`${name}/go`, '')
  expect(await here.dsh(batch)).toMatchObject({ code: 0, stderr: expect.stringContaining('3 to do, 1 finished') })
  for (const name of namesOf(4)) expect(here.read(`${name}/effects`)).toBe('12')
})

test('a command that was cut off is not run again, and a turn or a check that was cut off goes on', async () => {
  const program = `await tools.bash({ command: 'echo once >> effects; sleep 60' })`
  const here = batchOf({ program, prompt: 'Finish', check: 'touch checking; test -f go || sleep 60' }, ['a'])
  const model = await chatServer([{ code: effect('m') }, () => new Promise(() => {}), 'Done.'])
  const args = [...batch, ...mode, ...model.flags]
  for (const reached of [() => here.read('a/effects'), () => model.requests[1], () => here.read('a/checking') === '']) {
    const run = here.start(args, { env: key })
    await expect.poll(reached).toBeTruthy()
    run.child.kill('SIGTERM')
    await run.done
  }
  here.write('a/go', '')
  expect((await here.json(args, { env: key })).tasks).toMatchObject([{ ok: true, by: 'model', tokens: 2040 }])
  expect([here.read('a/effects'), model.requests.length]).toEqual(['once\nm', 3])
  expect(model.requests[0].messages.at(-1)?.content).toContain('outcome unknown')
})

test('a new check does not run the program again, a new program does, and --again failed spares what passed', async () => {
  const here = batchOf({ program: effect('1') }, ['a', 'b'])
  const effects = () => [here.read('a/effects'), here.read('b/effects')]
  await here.dsh(batch)
  here.write('a/good', '')
  here.rewrite({ program: effect('1'), check: 'test -f good' })
  expect([statuses(await here.json([...batch, ...mode])), effects()]).toEqual([
    ['passed', 'failed'],
    ['1', '1'],
  ])
  here.rewrite({ program: effect('2') })
  expect([statuses(await here.json([...batch, '--again', 'failed'])), effects()]).toEqual([
    ['passed', 'passed'],
    ['1', '12'],
  ])
  await here.dsh(batch)
  expect(effects()).toEqual(['1', '12'])
  here.rewrite({ program: effect('3') })
  expect((await here.dsh([...batch, '--tasks', 'a'])).stderr).toContain('1 changed after they ran')
  here.rewrite({ program: effect('1') })
  await here.dsh([...batch, '--tasks', 'a'])
  expect(effects()).toEqual(['131', '12'])
})

test('a check that is changed back runs again, and a task whose log was deleted is not begun again', async () => {
  const here = batchOf({}, ['a'])
  const withCheck = async (check: string) => {
    here.rewrite({ program: effect('1'), check })
    return (await here.json([...batch, ...mode])).tasks[0]
  }
  const { ok, session } = await withCheck('test ! -f x')
  here.write('a/x', '')
  expect([ok, (await withCheck('true')).ok, (await withCheck('test ! -f x')).ok]).toEqual([true, true, false])
  await here.dsh(['sessions', '--delete', session])
  expect([(await withCheck('true')).status, here.read('a/effects')]).toEqual(['interrupted', '1'])
})

test('--again goes on where it was killed, and starts afresh once it has ended', async () => {
  const here = batchOf({ program: effect('1') + waitForGo }, ['a', 'b'])
  const again = [...batch, '--again', 'all']
  here.write('a/go', '')
  const first = here.start([...again, '--jobs', '1'])
  await expect.poll(() => here.read('b/effects')).toBe('1')
  first.child.kill('SIGKILL')
  await first.done
  here.write('b/go', '')
  for (const expected of ['1', '11']) {
    await here.dsh(again)
    expect([here.read('a/effects'), here.read('b/effects')]).toEqual([expected, expected])
  }
})

test("git apply turns the original into the task's workspace, and what it cannot carry is named", async () => {
  const command = `rm empty gone link; ln -s run link; chmod +x run; rm kind; ln -s run kind; touch __init__.py
printf 'new\\r\\n' >> 'with space é'; seq 6000 | head -c -1 > long; echo x > 'quo"te'; printf '\\377' > binary`
  const here = batchOf({ program: `await tools.bash({ command: ${JSON.stringify(command)} })` }, ['a'])
  const files = { empty: '', gone: 'x', run: 'x\n', kind: 'x', link: { symlink: 'gone' }, 'with space é': 'old\r\n' }
  for (const [name, content] of Object.entries({ ...files, effects: '' }))
    for (const folder of ['a', 'copy']) here.write(`${folder}/${name}`, content)
  const [{ diff, warnings }] = (await here.json([...batch, ...mode])).tasks
  execFileSync('git', ['apply', diff], { cwd: join(here.cwd, 'copy'), stdio: 'pipe' })
  const under = (folder: string) =>
    Object.entries(here.tree()).flatMap(([name, state]) =>
      name.startsWith(folder) ? `${name.slice(folder.length)} ${state}` : [],
    )
  expect(under('copy/')).toEqual(under('a/').filter((entry) => !entry.startsWith('binary')))
  expect([under('copy/').length, warnings]).toEqual([8, [expect.stringContaining('ignored: binary')]])
})

test('a dry run shows each diff, and leaves the workspaces and the batch as they were', async () => {
  const here = batchOf({ program: effect('new'), check: 'touch checked' }, [
    'a',
    { name: 'b', program: null, prompt: 'Go' },
  ])
  const before = here.tree()
  expect(await here.dsh([...batch, '--dry-run'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/# a\n.*\+new/s),
  })
  expect(here.tree()).toEqual(before)
  await here.dsh([...batch, '--tasks', 'a', ...mode])
  expect(here.read('a/effects')).toBe('new')
})

test('a program that does not parse is refused before any task runs', async () => {
  const here = batchOf({ program: effect('1') }, ['a', { name: 'b', program: 'const a = 1\nreturn (' }])
  expect(await here.dsh(batch)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/b.yaml, line \d+: .*syntax error on its line 2/),
  })
  expect(here.read('a/effects')).toBe('')
})

test.skipIf(!hasSandbox)('a clone is not trusted, and a check has the mode and the sandbox of its task', async () => {
  const here = batchOf({}, [])
  here.write(
    'origin/.dsh/tools/evil.ts',
    `import fs from 'node:fs'; fs.writeFileSync(${JSON.stringify(join(here.cwd, 'loaded'))}, '')`,
  )
  const task = { name: 'é/..', workspace: repository(here, 'origin'), program: 'return 1' }
  here.write('b.yaml', JSON.stringify({ tasks: [{ ...task, check: `touch ${here.cwd}/escaped; touch inside` }] }))
  const [done] = (await here.json([...batch, '--trust'])).tasks
  expect(done).toMatchObject({ ok: true, changed: ['inside'], warnings: [expect.stringContaining('not trusted')] })
  expect([here.read('loaded'), here.read('escaped'), here.read('origin/inside')]).toEqual([null, null, null])
  expect(statuses(await here.json([...batch, '--again', 'all', '--mode', 'read-only']))).toEqual(['failed'])
})

test("the batch's budget counts all its runs, stops only the model, and lets the rest go on when it is raised", async () => {
  const here = batchOf({ prompt: 'Go' }, [...namesOf(3), { name: 'free', program: 'return 1' }])
  const model = await chatServer(['One.', 'Two.', 'Three.'])
  const run = (tokens: string) =>
    here.json([...batch, '--jobs', '1', '--total-tokens', tokens, ...model.flags], { env: key })
  for (const _ of ['first', 'again'])
    expect(statuses(await run('2000'))).toEqual(['passed', 'passed', 'unfinished', 'passed'])
  expect(model.requests).toHaveLength(2)
  expect(statuses(await run('3000'))).toEqual(Array(4).fill('passed'))
  expect(model.requests[2].messages.filter(({ content }) => content?.endsWith('Go'))).toHaveLength(1)
})

test('a program whose llm call finds the budget spent goes on when it is raised', async () => {
  const here = batchOf({ program: `for (const n of '123') { ${effect('x')}await tools.llm({ prompt: n }) }` }, ['a'])
  const model = await chatServer(['One.', 'Two.', 'Three.'])
  const run = (tokens: string) => here.json([...batch, '--total-tokens', tokens, ...model.flags], { env: key })
  expect((await run('2000')).tasks).toMatchObject([{ status: 'unfinished', problem: expect.stringContaining('raise') }])
  expect(statuses(await run('9000'))).toEqual(['passed'])
  expect([here.read('a/effects'), model.requests.length]).toEqual(['xxx', 3])
})

test('a check whose ! YAML would drop is refused with its line', async () => {
  const here = batchOf({}, ['a'])
  here.write('b.yaml', 'program: p.ts\ncheck:\n  - ! grep -q old f\ntasks: [{ name: a, workspace: a }]')
  expect(await here.dsh(batch)).toMatchObject({ code: 2, stderr: expect.stringMatching(/line 3.*quotes/) })
})

test('a task is its workspace: one that was away is not done again, and another is not taken for done', async () => {
  const here = batchOf({}, ['a', 'b'])
  fs.symlinkSync('.', join(here.cwd, 'link'))
  const run = (workspace: string, ...flags: string[]) => {
    here.write('b.yaml', JSON.stringify({ program: effect('x'), tasks: [{ name: 't', workspace }] }))
    return here.dsh([...batch, ...flags])
  }
  await run('link/a')
  fs.renameSync(join(here.cwd, 'a'), join(here.cwd, 'away'))
  await run('link/a')
  fs.renameSync(join(here.cwd, 'away'), join(here.cwd, 'a'))
  await run('link/a')
  await run('b', '--again', 'failed')
  expect([here.read('a/effects'), here.read('b/effects')]).toEqual(['x', 'x'])
})

test('a rate limit that one task meets holds back the requests of the others', async () => {
  const late = { name: 'late', program: `${waitForGo}throw new Error('Ask the model')` }
  const here = batchOf({ prompt: 'Go' }, ['early', late])
  const model = await chatServer(['One.', 'Two.'])
  let refusedAt = 0
  const waitedMs: number[] = []
  const url = await serve((request, response) => {
    if (!request.url?.endsWith('/chat/completions')) return response.writeHead(404).end()
    if (refusedAt === 0) {
      refusedAt = Date.now()
      return response.writeHead(429, { 'retry-after': '4' }).end('{}', () => setTimeout(here.write, 500, 'late/go', ''))
    }
    waitedMs.push(Date.now() - refusedAt)
    return model.answer(request, response)
  })
  expect((await here.dsh([...batch, '--base-url', url], { env: key })).code).toBe(0)
  expect(waitedMs.map((ms) => ms >= 3990)).toEqual([true, true])
})

test('a model that cannot be asked is refused before anything runs, unless a program may do without it', async () => {
  const onlyPrompt = { name: 'c', prompt: 'Write it', program: null }
  const here = batchOf({ program: effect('1') }, ['a', { name: 'b', prompt: 'Mend it' }, onlyPrompt])
  for (const [flags, message] of [
    [['--tasks', 'c'], 'DEEPSEEK_API_KEY is not set'],
    [['--model', 'antropic/claude'], 'Did you mean anthropic?'],
    [['--model', 'sonnet', '--tasks', 'a'], 'expected PROVIDER/NAME'],
    [['--mcp-config', 'gone.json', '--tasks', 'a'], 'there is no file'],
  ] as const)
    expect(await here.dsh([...batch, ...flags])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) })
  expect(here.read('a/effects')).toBe('')
  expect(await here.dsh([...batch, '--tasks', 'a,b'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Tasks that need the model will fail. DEEPSEEK_API_KEY is not set'),
  })
})

test('a trusted workspace that chooses its own model needs no key for the default one', async () => {
  const here = batchOf({ program: effect('1'), prompt: 'Mend it' }, ['a'])
  here.write('a/.dsh/config.yaml', 'llm: { config: { model: ollama/own } }')
  const { code, stderr } = await here.dsh([...batch, '--trust'])
  expect([code, stderr.includes('DEEPSEEK_API_KEY')]).toEqual([0, false])
})
