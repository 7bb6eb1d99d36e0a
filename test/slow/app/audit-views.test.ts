import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { visit } from '../../support/browser.ts'
import { open } from '../../support/harness.ts'
import { place } from '../../support/place.ts'

const poll = (read) => expect.poll(read, { timeout: 20_000, interval: 50 })
const shows = (page, selector) => poll(async () => (await page.locator(selector).allInnerTexts()).join('\n'))
const hashOf = (page) => poll(() => new URL(page.url()).hash)
const follow = (page, name) => page.getByRole('link', { name }).first().click()

/** A scripted session of three calls: a read, a command that fails, and a subagent that reads. */
async function recorded(options = {}) {
  const at = place({ 'a.txt': 'alpha\n', 'b.txt': 'beta\n' })
  const code = `await tools.read({ file_path: 'a.txt' })
await tools.bash({ command: 'seq 101 130; exit 226' })
await tools.subagent({ prompt: 'Read b.txt' })`
  const script = [{ code }, { code: `await tools.read({ file_path: 'b.txt' })` }, 'Read.', 'Done.']
  const { id, controller, harness, agent, close } = await open(at, { script, mode: 'full-access', ...options })
  await controller.ask({ text: 'Look around' })
  return { at, id, harness, agent, close, script }
}

async function exported(context, at, ...flags) {
  await at.dsh(['audit', '--html', 'page.html', ...flags])
  return (await visit(context, pathToFileURL(`${at.cwd}/page.html`).href)).page
}

async function served(context, at, hash, options = {}) {
  const { output } = at.start(['web', '--port', '0', '--no-open'])
  const address = () => /http:\S+token=\S+/.exec(output.stdout + output.stderr)?.[0]
  await poll(address).toBeDefined()
  return (await visit(context, `${address()}${hash}`, options)).page
}

test('an export masks a secret by its value, whichever call carried it', async () => {
  const at = place({ '.env': 'KEY=plum-orchard-lantern\n', 'app/.env.gone': 'OLD=walrus-tusk-ivory\n' })
  const { run } = await open(at, { mode: 'full-access' })
  await run(`const { id } = await tools.job_start({ command: 'cat .e""nv; cat app/.env*; rm app/.env.gone' })
console.log(await tools.job_output({ id, waitMs: 5000 }))`)
  await Promise.all([at.dsh(['audit', '--html', 'masked.html']), at.dsh(['audit', '--html', 'bare.html', '--no-mask'])])
  for (const secret of ['plum-orchard-lantern', 'walrus-tusk-ivory']) {
    expect(at.read('bare.html')).toContain(secret)
    expect(at.read('masked.html')).not.toContain(secret)
  }
  expect(at.read('masked.html')).toMatch(/Masked: values of \d+ secret file/)
})

test('dsh audit counts a failed command as an error, and keeps its status', async () => {
  const { at, id } = await recorded()
  const [text, json] = await Promise.all([at.dsh(['audit', id]), at.json(['audit', id, '--status', 'error'])])
  expect(text.stdout).toMatch(/✗ #2 bash.*\n.*exit 226[\s\S]*20 earlier lines[\s\S]*130/)
  expect(json.programs[0].calls).toMatchObject([{ step: 2, status: 'ok', failure: 'exit 226' }])
})

test("dsh audit nests a subagent's calls, and names the parent of a subagent", async () => {
  const { at, id } = await recorded()
  const { stdout } = await at.dsh(['audit', id])
  expect(stdout).toMatch(/#3 subagent[\s\S]*│.*#1 read.*b\.txt/)
  const child = /Its own log: dsh audit (\S+)/.exec(stdout)?.[1] ?? ''
  expect((await at.dsh(['audit', child])).stdout).toContain(`dsh audit ${id}`)
})

test('the error filter finds a failed command, with its last lines and its whole output', async (context) => {
  const { at, id } = await recorded()
  const page = await exported(context, at, id)
  await page.getByLabel('Status').selectOption('error')
  await shows(page, '.detail header').toContain('exit 226')
  await shows(page, '[aria-label="Last lines"]').toMatch(/^LAST LINES\s+121/)
  await page.getByText('Whole output').click()
  await shows(page, '.whole').toContain('101')
})

test('an export follows its address, into a subagent and back', async (context) => {
  const { at, id } = await recorded()
  const page = await exported(context, at, id)
  await hashOf(page).toBe('#step-1')
  await page.evaluate(`location.hash = '#step-2'`)
  await shows(page, '.detail h2').toBe('bash')
  await page.locator('.row.nested').click()
  await shows(page, '.detail').toContain('beta')
  await follow(page, 'The call that started this subagent')
  await shows(page, '.detail h2').toBe('subagent')
  await page.getByRole('button', { name: 'Session changes' }).click()
  await hashOf(page).toBe('#changes')
})

test('a filtered export says that it is', async (context) => {
  const { at, id } = await recorded()
  await shows(await exported(context, at, id, '--tool', 'bash'), '[role=note]').toContain('--tool bash: 1 of 3 calls')
})

test('the chat leads to the calls of a subagent, and back', async (context) => {
  const { at, id } = await recorded()
  const page = await served(context, at, `#/chat/${id}`)
  await page.locator('.card .subagent .nested').click()
  await shows(page, '.detail').toContain('beta')
  await follow(page, 'Chat')
  await follow(page, 'The call that started it')
  await shows(page, '.detail h2').toBe('subagent')
})

test('the step survives a change of view, and the arrow keys work at once', async (context) => {
  const { at, id } = await recorded()
  const page = await served(context, at, `#/inspector/${id}`)
  await page.getByLabel('Next call').click()
  await follow(page, 'Trajectory')
  await shows(page, '.request h2').toContain('in turn 1, step 1')
  await follow(page, 'Inspector')
  await shows(page, '.stepper').toContain('Step 2 of 3')
  await page.keyboard.press('ArrowRight')
  await shows(page, '.stepper').toContain('Step 3 of 3')
})

test("Trajectory shows a summary's own request", async (context) => {
  const { at, id, harness, agent, script } = await recorded()
  script.push('The summary.')
  await harness.service('compaction').compact(agent, new AbortController().signal)
  const summary = agent.session.history.findLast(({ type }) => type === 'context/summary')
  const page = await served(context, at, `#/trajectory/${id}/${summary?.seq}`)
  await shows(page, '.request').toMatch(/for the summary, in turn 1[\s\S]*TOOLS \(0\)/)
})

test('the inspector shows a gap in the recording', async (context) => {
  const { at, id, agent, close } = await recorded()
  agent.session.append('file/snapshot', { problem: 'too many files' } as never)
  await close()
  await shows(await served(context, at, `#/inspector/${id}`), '[role=note]').toContain('not recorded: too many files')
})

test('SDK says why a first tool is skipped, and shows it once the workspace is trusted', async (context) => {
  const at = place()
  const page = await served(context, at, '#/sdk')
  await shows(page, '.source').toContain('read(')
  await at.dsh(['tools', 'new', 'word_count'])
  await shows(page, '.page').toContain('not trusted')
  await at.dsh(['trust'])
  await shows(page, '.source').toContain('word_count')
  await shows(page, '.page').not.toContain('not trusted')
})

test('Plugins has a row for a waiting plugin, and its error clears once it is mended', async (context) => {
  const at = place({ '../home/late.ts': `export default { name: 'late', inject: ['absent'], apply() {} }` })
  const page = await served(context, at, '#/plugins')
  await shows(page, '.plugin').toContain('active')
  at.write('../home/config.yaml', 'late: { use: ./late.ts }')
  await shows(page, '.plugin').toMatch(/late\s+waiting for a service/)
  at.write('../home/late.ts', `export default { name: 'late', apply() {} }`)
  await shows(page, '.plugin').toMatch(/late\s+active/)
  await shows(page, '.page').not.toContain('absent')
})

test("SDK shows the open session's preset", async (context) => {
  const at = place()
  const { id, controller } = await open(at, { preset: 'minimal', script: ['Hello.'] })
  await controller.ask({ text: 'Hello' })
  const page = await served(context, at, `#/sdk/${id}`)
  await shows(page, '.page h2').toContain('preset minimal')
  await shows(page, '.source').not.toContain('subagent')
})

test('no view is wider than a phone', async (context) => {
  const { at, id } = await recorded()
  const page = await served(context, at, '', { viewport: { width: 390, height: 800 } })
  const views = { inspector: '.detail', trajectory: '.request', sdk: '.source .line', plugins: '.plugin' }
  for (const [view, content] of Object.entries(views)) {
    await page.evaluate(`location.hash = '#/${view}/${id}'`)
    await page.locator(content).first().waitFor()
    const overflows = (all) => all.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className)
    expect(await page.locator('html, .panes, .page').evaluateAll(overflows), view).toEqual([])
  }
})
