import { encode } from 'gpt-tokenizer'
import { expect, test } from 'vitest'
import { CallTree } from '../../base/call-tree.ts'
import { definePlugin } from '../../kernel/index.ts'
import { auditOf } from '../../session/views/audit.ts'
import { open, replyOf } from '../support/harness.ts'
import { engines, place } from '../support/place.ts'

const bash = (command: string) => `await tools.bash(${JSON.stringify({ command })})`

test.each(engines)('a program gives the answer in one request, and the conversation goes on, on %s', async (engine) => {
  const here = place()
  const text = 'cp "${1:-x}" `pwd` \\d\n'
  const code =
    "await tools.write({ file_path: 'a.sh', content: texts[0] })\nfinish('Wrote ' + 'it.')\nconsole.log('after')"
  const { controller, requests, harness, id } = await open(here, { engine, script: [{ code, texts: [text] }, 'Yes.'] })
  expect(await controller.ask({ text: 'Write it.' })).toEqual({ reason: 'done', text: 'Wrote it.' })
  expect([requests.length, here.read('a.sh')]).toEqual([1, text])
  expect((await controller.resume()).turn.text).toBe('Wrote it.')
  const { roots } = new CallTree(controller.events())
  expect(auditOf(id, roots).programs[0]).toMatchObject({ answer: 'Wrote it.', texts: [text], logs: ['after'] })
  expect(await harness.service('programs').replay(roots[0], new AbortController().signal)).toEqual({ status: 'same' })

  await controller.ask({ text: 'Sure?' })
  expect(requests[1].messages.slice(-3)).toMatchObject([
    { role: 'tool' },
    { role: 'assistant', text: 'Wrote it.' },
    { role: 'user', text: 'Sure?' },
  ])
})

test('the answer is held back after whatever went wrong, and stands otherwise', async () => {
  const { report } = await open(place({ 'a.txt': 'a\n' }))
  const job = (command: string) => `const { id } = await tools.job_start({ command: '${command}' })`
  const cases = [
    ['finish("x"); throw new Error("late")', 'the program failed'],
    ['await tools.write({ file_path: "../out", content: "" }).catch(() => {})', 'write was denied'],
    ['await tools.edit({ file_path: "a.txt", old_string: "z", new_string: "" }).catch(() => {})', 'edit failed'],
    ['await tools.bash({ command: "true", timeoutMs: NaN }).catch(() => {})', 'bash failed at line 1'],
    ['await tools.read({ file_path: "a.txt", limit: NaN }).catch(() => {})'],
    [bash('exit 3'), 'exit 3'],
    ['await tools.bash({ command: "sleep 9", timeoutMs: 50 })', 'timed out'],
    [bash('exec 2>&1; (exit 5) | tail'), 'exit 5 inside its pipeline'],
    [bash('(cd . && (exit 5) | tail) 2>&1'), 'exit 5 inside its pipeline'],
    [bash('check() { false | tail; }; check'), 'exit 1 inside its pipeline'],
    [bash('false | tail && true | tail'), 'exit 1 inside its pipeline'],
    [bash('false | sed "s/a/b/;s/c/d/" && echo ok'), 'exit 1 inside its pipeline'],
    [bash('false |\n  tail \\\n  && echo ok'), 'exit 1 inside its pipeline'],
    [bash('false | while read l; do :; done && echo ok'), 'exit 1 inside its pipeline'],
    [bash('trap "" EXIT; false | tail'), 'hid how its pipeline ended'],
    [`${bash('false')}; ${bash('true')}`, 'false (exit 1)'],
    [`${job('false | cat')}; await tools.job_output({ id, waitMs: 9000 })`, 'exit 1 inside its pipeline'],
    [`const r = ${bash('grep z a.txt')}; ${bash('false')}; finish("x", { expected: [r] }); return`, 'false (exit 1)'],
    ['await tools.read({ file_path: "missing" }).catch(() => {})'],
    [bash('yes | head -1')],
    [bash('(yes | head -1) && echo ok')],
    [bash('IFS=,; true | cat')],
    [bash('false | cat; true')],
    [`${bash('test -e c')}; ${bash('touch c')}; await tools.bash({ command: 'test -e c', workdir: './' })`],
    [`${bash('test -e b')}; ${bash('touch b')}; ${bash('test -e b')}`],
    [`${job('sleep 9')}; finish("x", { expected: [await tools.job_kill({ id })] }); return`],
  ]
  for (const [code, reason] of cases) {
    const { outcome, report: text } = await report(`${code}\n;finish("x")`)
    expect([code, outcome.answer]).toEqual([code, reason ? undefined : 'x'])
    expect(text.split('held back')[1] ?? text).toContain(reason ?? 'Answer:\n```\nx\n```')
  }
})

test('watching a pipeline changes nothing that the program sees', async () => {
  const { run } = await open(place())
  expect((await run(`return ${bash('echo a >&2; false | cat')}`)).value).toMatchObject({ exitCode: 0, stderr: 'a\n' })
  const nested = bash('(trap "echo bye" EXIT; false | cat; echo $? a >&2) && echo b && echo $_')
  expect((await run(`return ${nested}`)).value).toMatchObject({ exitCode: 0, stdout: 'bye\nb\nb\n', stderr: '0 a\n' })
  expect((await run(`return ${bash('echo ( | cat')}`)).value.stderr).toContain("`echo ( | cat'")
})

test('a cut in the answer of a report names the call that gives the missing part', async () => {
  const { report, run } = await open(place())
  const answer = Array.from({ length: 9000 }, (_, row) => `row ${row}\n`).join('')
  const { report: text } = await report(
    "finish(Array.from({ length: 9000 }, (_, row) => 'row ' + row + '\\n').join(''))",
  )
  const [note, call] = /\[\d+ characters cut: (.*)\]\n/.exec(text)
  const { value: missing } = await run(`return (await ${call}).content`)
  expect(text.replace(note, missing)).toContain(answer)
})

test('the user is shown the failures that a program expected', async () => {
  const code = `const r = ${bash('grep z /dev/null')}\nfinish('None.', { expected: [r] })`
  const { agent, logged } = await open(place(), { script: [{ code }] })
  expect((await agent.followup('Any?')).text).toBe('None.')
  expect(logged('tool/message')[0].answer.expected).toEqual(['grep z /dev/null (exit 1)'])
})

test.each([
  ['a note waits', (call) => call.notes.push('Mind this.')],
  ['an image waits', (call) => call.images.push({ mediaType: 'image/png', base64: '' })],
  ['a new message waits', (call) => call.agent.steer('Wait.')],
  ['the step has other calls'],
])('the model is asked again if %s', async (reason, act = undefined) => {
  const tools = [{ name: 'act', description: '', input: {}, readOnly: true, run: (_, { call }) => void act?.(call) }]
  const [one] = replyOf({ code: 'await tools.act({}); finish("Early.")' }).calls
  const { agent, logged } = await open(place(), { tools, script: [{ calls: act ? [one] : [one, one] }, 'Late.'] })
  expect((await agent.followup('Go.')).text).toBe('Late.')
  expect(logged('tool/message')[0].text).toContain(`because ${reason}`)
})

test('agent/turn-stopping can still ask for another step', async () => {
  const inputs = [{ text: 'Check again.' }]
  const plugin = definePlugin({ name: 'more', apply: (ctx) => void ctx.on('agent/turn-stopping', () => inputs.pop()) })
  const { agent } = await open(place(), {
    plugins: [plugin],
    script: [{ code: 'finish("A")' }, { code: 'finish("B")' }],
  })
  expect(await agent.followup('Go.')).toEqual({ reason: 'done', text: 'B' })
})

test.each([
  ['finish("four")', undefined, { text: 'four' }],
  ['await tools.submit_result({ n: 4 })', { type: 'object' }, { output: { n: 4 } }],
  ['finish("four")', { type: 'string' }, { output: 'four' }],
  ['finish({ n: 4 })', { type: 'object', required: ['n'] }, { output: { n: 4 } }],
])('a subagent ends on %s with no closing request', async (code, output_schema, expected) => {
  const { run, requests } = await open(place(), { script: [{ code }] })
  const { value } = await run(`return await tools.subagent(${JSON.stringify({ prompt: 'Count.', output_schema })})`)
  expect(value).toMatchObject(expected)
  expect(requests).toHaveLength(1)
})

test('a subagent that hands in a result beside a failed command reads the report first', async () => {
  const submit = (passed: boolean) => `await tools.submit_result({ passed: ${passed} })`
  const script = [{ code: `await tools.bash({ command: 'exit 3' }); ${submit(true)}` }, { code: submit(false) }]
  const { run, requests } = await open(place(), { mode: 'full-access', script })
  const { value } = await run(`return await tools.subagent({ prompt: 'Test.', output_schema: { type: 'object' } })`)
  expect(value.output).toEqual({ passed: false })
  expect(JSON.stringify(requests[1].messages)).toContain('You handed in a result, but a command failed')
})

test('a schema that refers to itself is enforced at every depth', async () => {
  const output_schema = { type: 'object', properties: { n: { type: 'number' }, child: { $ref: '#' } } }
  const script = [{ code: 'finish({ child: { n: "one" } })' }, { code: 'finish({ child: { n: 1 } })' }]
  const { run } = await open(place(), { script })
  const { value } = await run(`return await tools.subagent(${JSON.stringify({ prompt: 'Nest.', output_schema })})`)
  expect(value.output).toEqual({ child: { n: 1 } })
})

test('a file that does not parse only between two edits does not hold the answer back', async () => {
  const code = `await tools.edit({ file_path: 'a.json', old_string: '{', new_string: '[{' })
    await tools.edit({ file_path: 'a.json', old_string: '}', new_string: '}]' })
    finish('Wrapped.')`
  const { agent } = await open(place({ 'a.json': '{}' }), { script: [{ code }] })
  expect(await agent.followup('Go.')).toEqual({ reason: 'done', text: 'Wrapped.' })
})

test('the prompt fits 2,300 tokens, and speaks only of tools that the agent has', async () => {
  const { harness, agent, run, requests } = await open(place(), { script: ['Done.'] })
  await harness.service('tools').refresh(agent)
  expect(encode(await harness.service('prompt').assemble(agent)).length).toBeLessThanOrEqual(2300)
  await run('await tools.subagent({ prompt: "Look.", tools: ["read"] })')
  expect(requests[0].system).toContain('finish(answer)')
  expect(requests[0].system).not.toMatch(/tools\.(bash|grep|edit|llm)/)
})
