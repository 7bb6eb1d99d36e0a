import fs from 'node:fs'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { stringify } from 'yaml'
import type { Report } from '../../../app/eval/report.ts'
import { chatServer, serve } from '../../support/chat-server.ts'
import { type Line, replyOf } from '../../support/harness.ts'
import { isAlive, place } from '../../support/place.ts'

const env = { DEEPSEEK_API_KEY: 'made-up-key-5d1c' }
const task = (name: string, more: object = {}) => ({ name, prompt: `Do ${name}`, check: 'true', ...more })
const suite = (...tasks: object[]) => stringify({ workspace: 'project', tasks })
const project = (...tasks: object[]) => place({ 'project/a.txt': 'old', 'suite.yaml': suite(...tasks) })
const standard = ['eval', 'suite.yaml', '--presets', 'standard']

interface Asked {
  messages: { role: string; content: string }[]
  tools: { function: { name: string } }[]
}

/** A model that answers by what it is asked, since parallel runs come in any order. A later request hits the cache. */
async function model(answer: (asked: Asked) => Line | Promise<Line>) {
  const url = await serve(async (request, response) => {
    if (!request.url?.endsWith('/chat/completions')) return response.writeHead(404).end()
    const asked = (await json(request)) as Asked
    const { text, calls } = replyOf(await answer(asked))
    const tool_calls = calls.map(({ name, args }, index) => ({ index, id: 'c', function: { name, arguments: args } }))
    const chunk = {
      choices: [{ index: 0, delta: { content: text, tool_calls }, finish_reason: text ? 'stop' : 'tool_calls' }],
      usage: {
        prompt_tokens: 1000,
        completion_tokens: 20,
        prompt_cache_hit_tokens: asked.messages.some(({ role }) => role === 'tool') ? 900 : 0,
      },
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    return response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`)
  })
  return ['--base-url', url]
}

test('runs each task under each preset at once, on copies, and reports what the provider counted', async () => {
  const tasks = [
    task('écrire un mot', { check: 'grep new a.txt\ngrep Done\ngrep old "$DSH_ORIGINAL/a.txt"\ntest -f sub/b.txt' }),
    task('wrong', { check: 'echo not what I wanted; false\ntrue', sequential: true }),
  ].map((one) => ({ ...one, files: { 'sub/b.txt': '' } }))
  const text = `\ufeff${stringify({ workspace: 'mon projet é', tasks }).replaceAll('\n', '\r\n')}`
  const here = place({ 'mes tâches/mon projet é/a.txt': 'old', 'mes tâches/à faire.yaml': text })
  const before = here.tree()
  let begun = 0
  const flags = await model(async ({ messages, tools }) => {
    if (messages.at(-1)?.role === 'tool') return 'Done.'
    begun++
    await expect.poll(() => begun).toBe(4)
    const args = { file_path: 'a.txt', old_string: 'old', new_string: 'new' }
    const programs = tools.some((tool) => tool.function.name === 'run_code')
    return programs ? { code: `await tools.edit(${JSON.stringify(args)})` } : { tool: 'edit', args }
  })
  const args = ['eval', 'mes tâches', '--jobs', '4', ...flags]

  const report: Report = await here.json(args, { env })
  const each = { requests: 2, inputTokens: 2000, outputTokens: 40, cacheReadTokens: 900, reused: false }
  expect(report).toMatchObject({ scripted: false, unfinished: [] })
  expect(report.runs).toMatchObject([
    { task: 'écrire un mot', preset: 'code', success: true, ...each },
    { task: 'écrire un mot', preset: 'standard', success: true, ...each },
    { task: 'wrong', preset: 'code', problem: 'The check failed (exit 1). not what I wanted', ...each },
    { task: 'wrong', preset: 'standard', success: false, ...each },
  ])
  expect(here.tree()).toEqual(before)

  const again = await here.dsh(args, { env })
  expect([again.code, begun]).toEqual([1, 4])
  expect(again.stdout).toMatch(/Total, all +code +1\/2 +4 +4,000 +80 +1,800 +[\d.]+ s/)
  expect(again.stdout).toMatch(/Total, sequential +standard +0\/1 +2 /)
  expect(again.stdout).toContain(`dsh audit ${report.runs[2].session}`)
  expect((await here.dsh(['audit', report.runs[2].session])).stdout).toContain('a.txt')
})

test('goes on after Ctrl-C, and repeats only a run whose task or workspace has changed', async () => {
  const here = project(task('one'), task('two'))
  const { requests, flags } = await chatServer(['1', () => new Promise(() => {}), '2', '2', '1', '2'])
  const args = [...standard, '--jobs', '1', ...flags]
  const reused = async () => ((await here.json(args, { env })) as Report).runs.map((run) => run.reused)

  const { child, done } = here.start([...args, '--json'], { env })
  await expect.poll(() => requests.length).toBe(2)
  child.kill('SIGINT')
  const { code, stdout } = await done
  expect([code, JSON.parse(stdout).unfinished]).toEqual([130, [{ task: 'two', preset: 'standard' }]])

  expect(await reused()).toEqual([true, false])
  here.write('suite.yaml', suite(task('one'), task('two', { prompt: 'Another' })))
  expect(await reused()).toEqual([true, false])
  here.write('project/a.txt', 'changed')
  expect(await reused()).toEqual([false, false])
})

test('a refused key stops the suite, and counts against no task', async () => {
  const here = project(task('one'), task('two'))
  const { requests, flags } = await chatServer([{ status: 401 }])
  const report: Report = await here.json([...standard, '--jobs', '1', ...flags], { env })
  expect([requests.length, report.runs, report.unfinished.length]).toEqual([1, [], 2])
  expect(fs.readdirSync(join(here.home, 'eval'))).toEqual([])
})

test('a script fails when it relies on what it has not seen, and a check that hangs is ended', async () => {
  const scripted = (...saw: string[]) => ({
    standard: [{ calls: [{ read: { file_path: 'a.txt' } }] }, { saw, answer: 'Done.' }],
  })
  const here = project(
    task('fair', { scripted: scripted('old') }),
    task('unfair', { scripted: scripted('secret') }),
    task('hangs', { scripted: scripted(), check: 'echo $$ > "$DSH_SUITE/pid"; sleep 100', checkSeconds: 1 }),
  )
  const { code, stdout } = await here.dsh([...standard, '--scripted'])
  expect(code).toBe(1)
  expect(stdout).toMatch(/^Scripted: no model was asked.*\nfair +standard +yes +2 /s)
  expect(stdout).not.toMatch(/Cache hits|Time/)
  expect(stdout).toContain('relies on "secret", which no result has shown')
  expect(stdout).toContain('The check took longer than 1 s')
  expect(isAlive(Number(here.read('pid')))).toBe(false)
})

test('a recording replays in another folder and on either engine, and says when it no longer fits', async () => {
  const setup = 'seq 40000 > "$DSH_STATE/long"; cp "$DSH_STATE/long" .'
  const check = 'test "$(cat out)" = "a\\d 20000 cow"; grep Finished'
  const here = project(task('real', { family: 'farm', setup, check }), task('wrong', { check: 'false' }))
  const flags = await model(({ messages, tools }) => {
    const all = messages.map(({ content }) => content).join('\n')
    if (!tools?.length) return 'cow'
    if (all.includes('Do wrong')) return 'No.'
    const id = all.match(/read_output\(\{ id: "([\d.]+)"/)?.[1]
    if (!id) return { code: "return (await tools.read({ file_path: 'long' })).content" }
    const code = `const line = (await tools.read_output({ id: '${id}' })).content.split('\\n')[19999]
      const { text } = await tools.llm({ prompt: 'Name an animal.' })
      await tools.write({ file_path: '${all.match(/\/\S*dsh-eval-\w+\/work/)}/out', content: [texts[0], line, text].join(' ') })
      finish('Finished')`
    return { tool: 'run_code', args: { code, description: 'Write', texts: ['a\\d'] } }
  })
  const code = ['eval', 'suite.yaml', '--presets', 'code']
  expect((await here.dsh([...code, '--record', ...flags], { env })).code).toBe(1)

  const replay = await here.dsh([...code, '--scripted', '--engine', 'quickjs'])
  expect(replay.stdout).toMatch(/real +code +yes +3 .*Total, farm +code +1\/1 +3 .*also failed when it was recorded/s)
  expect(replay.code).toBe(0)

  const file = 'recordings/real.code.json'
  const recording = JSON.parse(here.read(file))
  expect(recording).toMatchObject({ label: expect.stringContaining('Model-written'), passed: true })
  const [first, ...rest] = recording.replies
  for (const [replies, message] of [
    [[first], 'needs more requests than the 1 recorded'],
    [[first, ...rest, first], 'used only 3 of the 4 recorded replies'],
    [[{ ...first, failuresSeen: 1 }, ...rest], 'shows 0 failed calls, where the model saw 1'],
  ]) {
    fs.writeFileSync(join(here.cwd, file), JSON.stringify({ ...recording, replies }))
    const { code: exitCode, stdout } = await here.dsh([...code, '--scripted', '--tasks', 'farm'])
    expect([exitCode, stdout]).toEqual([1, expect.stringContaining(message)])
    expect(stdout).toMatch(/Total, all +code +0\/0/)
  }
})

test.each([
  ['tasks: [', [], 'suite.yaml is not valid YAML'],
  [suite({ name: 'a', prompt: 'x', chek: 'true' }), [], 'chek'],
  [suite(task('a'), task('a')), [], 'two tasks are named a'],
  [suite(task('a', { workspace: 'gone' })), [], 'which is not a folder'],
  [suite(task('a', { files: { '../x': '' } })), [], 'outside its workspace'],
  [suite(task('a', { files: { 'a.txt/x': '' } })), [], 'adds a.txt/x, which cannot be a file'],
  [suite(task('a')), ['--scripted'], 'has no scripted solution for standard'],
  [suite(task('a')), ['--tasks', 'b'], 'No task or family is named "b"'],
  [suite(task('a')), ['--jobs', '1.5'], '--jobs'],
  [suite(task('a')), ['--presets', 'nonesuch'], 'nonesuch'],
  [suite(task('a')), [], 'DEEPSEEK_API_KEY'],
])('bad input is refused before any run: %#', async (text, flags, message) => {
  const here = place({ 'project/a.txt': '', 'suite.yaml': text })
  const endpoint = flags.includes('--scripted') ? [] : (await chatServer([])).flags
  const { code, stdout, stderr } = await here.dsh([...standard, ...endpoint, ...flags])
  expect([code, stdout]).toEqual([2, ''])
  expect(stderr).toContain(message)
})

test('no check of the shipped suite passes for a model that does nothing', async () => {
  const flags = await model(() => '.')
  const { runs }: Report = await place().json(['eval', '--presets', 'standard', ...flags], { env })
  expect(runs.map(({ problem }) => problem?.slice(0, 16))).toEqual(Array(20).fill('The check failed'))
  expect(runs.filter((run) => run.sequential)).toHaveLength(5)
})
