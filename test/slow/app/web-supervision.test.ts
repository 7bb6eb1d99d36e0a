import { expect, onTestFinished, test, vi } from 'vitest'
import { Backend } from '../../../app/web/backend.ts'
import { serveWeb } from '../../../app/web/server.ts'
import { visit } from '../../support/browser.ts'
import { chatServer, serve } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'

vi.setConfig({ testTimeout: 60_000 })
const poll = (read) => expect.poll(read, { timeout: 15_000, interval: 50 })
const never = () => new Promise(() => {})
const write = (name, text = 'x') => ({ code: `await tools.write({ file_path: '${name}', content: '${text}' })` })
const png = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
const image = { name: 'dot.png', mimeType: 'image/png', buffer: Buffer.from(png, 'base64') }
const note = { name: 'né "e".txt', mimeType: 'text/plain', buffer: Buffer.from('attached words') }

/** The built page, on a server in this process, with a scripted model. */
async function web(context, script = [], { withKey = true, files = {}, ...settings } = {}) {
  const [here, model] = [place(files), await chatServer(script)]
  vi.stubEnv('DEEPSEEK_API_KEY', withKey ? model.env.DEEPSEEK_API_KEY : undefined)
  const backend = await Backend.start({ cwd: here.cwd, home: here.home, baseUrl: model.url, trust: true, ...settings })
  const server = await serveWeb(backend, 0)
  onTestFinished(() => Promise.resolve(server.close()).then(() => backend.pool.close()))
  const { page } = await visit(context, server.url)
  const box = page.getByLabel('Message')
  const button = (name) => page.getByRole('button', { name, exact: true })
  const shows = (selector, text) =>
    poll(async () => (await page.locator(selector).allInnerTexts()).join('\n')).toContain(text)
  const attach = (...chosen) => page.locator('[type=file]').setInputFiles(chosen)
  const post = (path, data) =>
    page.request.post(
      new URL(`/api/sessions/${page.url().split('/')[5]}/${path}${new URL(server.url).search}`, server.url).href,
      { data },
    )
  async function say(text, key = 'Enter') {
    await box.fill(text)
    await box.press(key)
    await poll(() => box.inputValue()).toBe('')
  }
  return { here, model, backend, page, box, button, shows, say, attach, post }
}

test('a failed command shows its exit code and last lines, and the rest on request', async (context) => {
  const code = `await tools.bash({ command: 'seq 101 130; exit 226' })`
  const { page, say, shows, button } = await web(context, [{ code }, 'Failed.'])
  await say('Go')
  await shows('.outcome', '130')
  await shows('.outcome .failed', 'exit 226')
  await shows('.count.failed', 'bash')
  expect(await page.locator('.outcome pre').innerText()).not.toContain('101')
  await button('Show all output').click()
  await shows('.outcome pre', '101')
})

test('a running command shows its tail, and can be stopped', async (context) => {
  const code = `await tools.bash({ command: 'echo $((40+2)); sleep 100' })`
  const { page, say, shows } = await web(context, [{ code }, 'Stopped.'])
  await say('Go')
  await shows('.processes pre', '42')
  await page.getByRole('button', { name: /^Stop/ }).click()
  await shows('.markdown', 'Stopped.')
})

test('a wait says what it is for and how long it has lasted', async (context) => {
  const { page, say } = await web(context, [never])
  await say('Go')
  await poll(() => page.locator('.working').innerText()).toMatch(/deepseek.* to answer… \d+ s/)
})

test('the answer to a question stays in the chat', async (context) => {
  const { page, say, shows, button } = await web(context, [
    { code: `await tools.ask_user({ question: 'Which?' })` },
    'Ok.',
  ])
  await say('Go')
  await page.getByLabel('Your answer').fill('the blue one')
  await button('Answer').click()
  await shows('.outcome', 'the blue one')
})

test('a !command shows its result', async (context) => {
  const { say, shows } = await web(context)
  await say('!echo $((6*7))')
  await shows('.outcome', '42')
})

test('plan mode is shown while it is on', async (context) => {
  const { say, shows } = await web(context)
  await say('/plan')
  await shows('.composer', 'Plan mode is on')
})

test('an approval in another session shows in the side bar and the title', async (context) => {
  const { page, say, shows, button } = await web(context, [write('.env')])
  await say('Go')
  await shows('.prompt', '+x')
  await button('New session').click()
  await shows('.sidebar', 'waiting for you')
  await poll(() => page.title()).toContain('Another session waits')
})

test('a turn ends with its files, requests and tokens', async (context) => {
  const { say, shows } = await web(context, [write('a.txt'), 'Done.'])
  await say('Go')
  await shows('.log', 'Changed 1 file: a.txt\n2 requests, 2,000 tokens in')
})

test('an approval can be kept for the prefix of a command', async (context) => {
  const code = `await tools.bash({ command: 'git status -s', escalate: { reason: 'to look' } })\nawait tools.bash({ command: 'git status -b', escalate: { reason: 'to look' } })`
  const { page, say, shows } = await web(context, [{ code }, 'Both ran.'])
  await say('Go')
  await page.getByRole('button', { name: /^Keep for git status/ }).click()
  await shows('.markdown', 'Both ran.')
})

test('the draft, its files and the choices survive a change of view', async (context) => {
  const { page, box, attach, shows } = await web(context)
  await box.fill('half')
  await attach(note)
  await page.getByLabel('Mode', { exact: true }).selectOption('read-only')
  await page.getByRole('link', { name: 'SDK' }).click()
  await shows('.source', 'read(')
  await page.getByRole('link', { name: 'Chat' }).click()
  await shows('.composer', note.name)
  expect(await box.inputValue()).toBe('half')
  expect(await page.getByLabel('Mode', { exact: true }).inputValue()).toBe('read-only')
})

test('cancel gives queued text and attachments back', async (context) => {
  const { box, say, attach, shows, button } = await web(context, [never])
  await say('Go')
  await shows('.working', 'Waiting')
  await attach(note, image)
  await say('later', 'Alt+Enter')
  await button('Cancel').click()
  await poll(() => box.inputValue()).toBe('later')
  await shows('.composer', note.name)
  await shows('.composer', image.name)
})

test('discard gives queued text and attachments back', async (context) => {
  const { page, backend, box, say, attach, shows, button } = await web(context, [never])
  await say('Go')
  await shows('.working', 'to answer')
  await attach(note)
  await say('later', 'Alt+Enter')
  // A copy of the log in the middle of a turn is what a crash leaves.
  const { session } = (await backend.pool.get(page.url().split('/')[5])).agent
  session.flush()
  const cutOff = backend.pool.sessions.fork(session.header.id, session.lastSeq)
  cutOff.close()
  await page.evaluate(`location.hash = '#/chat/${cutOff.header.id}'`)
  await button('Discard').click()
  await poll(() => box.inputValue()).toBe('later')
  await shows('.composer', note.name)
})

test('text typed just after a first message stays whole, in the same session', async (context) => {
  const { page, box, backend, shows } = await web(context, [never])
  await box.fill('first')
  await page.keyboard.type('\nsecond\nand a third that is still being typed', { delay: 10 })
  await shows('.log', 'second')
  await poll(() => box.inputValue()).toBe('and a third that is still being typed')
  expect(backend.pool.sessions.list()).toHaveLength(1)
})

test('the eighth tab can send, and sees the reply', async (context) => {
  const { page } = await web(context, ['Heard.'])
  let tab = page
  for (let count = 1; count < 8; count++) {
    ;[tab] = await Promise.all([page.waitForEvent('popup'), page.evaluate(`void open('/')`)])
    await tab.getByLabel('Message').fill('Hello')
  }
  await tab.getByLabel('Message').press('Enter')
  await poll(() => tab.locator('.markdown').allInnerTexts()).toEqual(['Heard.'])
})

test('a message that is refused stays in the box', async (context) => {
  const { page, box, shows } = await web(context, [], { withKey: false })
  page.removeAllListeners('console')
  await box.fill('Hello')
  await box.press('Enter')
  await shows('[role=alert]', 'DEEPSEEK_API_KEY')
  expect(await box.inputValue()).toBe('Hello')
})

test('the second click on Deny does not deny the next approval', async (context) => {
  const code = `for (const file_path of ['.env', '.env.local']) await tools.write({ file_path, content: 'x' }).catch(() => {})`
  const { here, say, shows, button } = await web(context, [{ code }, 'Done.'])
  await say('Go')
  await button('Deny').click()
  await shows('.prompt .diff', '.env.local')
  await button('Deny').evaluate((it) => it.dispatchEvent(new MouseEvent('click', { detail: 2, cancelable: true })))
  await button('Allow once').click()
  await poll(() => here.read('.env.local')).toBe('x')
})

test('Fork pressed twice makes one fork', async (context) => {
  const { backend, say, shows, button } = await web(context, ['Done.'])
  await say('Go')
  await shows('.log', '1 request')
  await poll(() => button('Fork').isEnabled()).toBe(true)
  await button('Fork').evaluate((it) => [it.click(), it.click()])
  await shows('.sidebar', 'Fork of: Go')
  expect(backend.pool.sessions.list()).toHaveLength(2)
})

test("a fork's tab has the fork's own title", async (context) => {
  const { page, say, shows, button } = await web(context, ['Done.', 'Done again.'])
  await say('Go')
  await shows('.log', '1 request')
  await button('Fork').click()
  await poll(() => page.title()).toBe('Fork of: Go · dsh')
  await say('Try another way')
  await poll(() => page.title()).toBe('Try another way (fork) · dsh')
})

test('an undo that is sent again leaves the turn before it alone', async (context) => {
  const { here, page, say, shows, button, post } = await web(context, [write('a.txt'), 'One.', write('b.txt'), 'Two.'])
  await say('First')
  await shows('.log', 'Changed 1 file: a.txt')
  await say('Second')
  await shows('.log', 'Changed 1 file: b.txt')
  await button('Undo').dblclick()
  await shows('dialog', 'Undo turn 2?')
  const sent = page.waitForRequest((request) => request.method() === 'POST')
  await button('Undo these changes').click()
  await shows('.undone', 'Second')
  expect((await post('undo', (await sent).postDataJSON())).status()).toBe(400)
  expect([here.read('a.txt'), here.read('b.txt')]).toEqual(['x', null])
})

test('undo offers force on a conflict, and redo takes it back', async (context) => {
  const { here, say, shows, button } = await web(context, [write('a.txt'), 'One.'])
  await say('Go')
  await shows('.log', 'Changed 1 file')
  here.write('a.txt', 'mine')
  await button('Undo').click()
  await button('Overwrite and undo').click()
  await poll(() => here.read('a.txt')).toBeNull()
  await button('Redo').click()
  await poll(() => here.read('a.txt')).toBe('mine')
})

test('a key entered on the page is stored, used, and never sent back', async (context) => {
  const { here, page, backend, say, shows, button } = await web(context, ['Hello.'], { withKey: false })
  // The scripted provider has no list of models, and the browser logs that request as an error.
  page.removeAllListeners('console')
  await button('Set up a model').click()
  await page.getByLabel('Key', { exact: true }).fill('made-up-key-77aa')
  await page.keyboard.press('Enter')
  await shows('dialog', 'The key is saved')
  await button('Use this model').click()
  await poll(() => page.locator('.composer').innerText()).not.toContain('DEEPSEEK_API_KEY')
  await say('Hi')
  await shows('.markdown', 'Hello.')
  expect(here.read('../home/credentials.env')).toContain('made-up-key-77aa')
  const log = backend.pool.events(backend.pool.sessions.list()[0].header.id)
  expect((await page.content()) + JSON.stringify(log)).not.toContain('made-up-key-77aa')
})

test('a corrected key takes effect in the open session', async (context) => {
  const keys = []
  const baseUrl = await serve((request, response) => {
    if (request.method === 'POST') keys.push(request.headers.authorization)
    response.writeHead(request.method === 'POST' ? 401 : 200, { 'content-type': 'application/json' })
    response.end(JSON.stringify({ data: [{ id: 'other' }] }))
  })
  const { page, say, shows, button } = await web(context, [], { baseUrl })
  await say('Hi')
  await shows('.log', 'did not finish')
  await button('Keys').click()
  await page.getByLabel('Key', { exact: true }).fill('made-up-key-88bb')
  await button('Save key').click()
  await shows('dialog', 'The key is saved')
  await button('deepseek/other').click()
  await button('Use this model').click()
  await shows('.banner', 'now deepseek/other')
  await say('Again')
  await poll(() => keys.at(-1)).toBe('Bearer made-up-key-88bb')
})

test('/diff shows what the session changed', async (context) => {
  const { say, shows } = await web(context, [write('a.txt', 'fresh'), 'Done.'])
  await say('Go')
  await shows('.log', 'Changed 1 file')
  await say('/diff')
  await shows('dialog .added', '+fresh')
})

test('/resume opens a picker that works by keyboard', async (context) => {
  const { page, say, shows } = await web(context, ['Apples.'])
  await say('About fruit')
  await shows('.log', '1 request')
  await say('/new')
  await shows('.log', 'What shall we work on?')
  await say('/resume')
  await shows('dialog', 'About fruit')
  await page.keyboard.type('fruit\n')
  await shows('.markdown', 'Apples.')
})

test('an image needs no text, and a model without vision is warned of', async (context) => {
  const files = { '../home/config.yaml': 'llm:\n  config:\n    models:\n      deepseek/blind: { vision: false }\n' }
  const { attach, shows, button } = await web(context, ['Seen.'], { model: 'deepseek/blind', files })
  await attach(image)
  await shows('.composer', 'cannot see images')
  await button('Send').click()
  await shows('.user', '1 image')
})

test('sending scrolls to the end', async (context) => {
  const { page, say, shows } = await web(context, ['line\n\n'.repeat(100), never])
  await say('Go')
  await shows('.log', '1 request')
  await page.locator('.log').evaluate(
    (log) =>
      new Promise((done) => {
        log.onscroll = () => done(0)
        log.scrollTo(0, 0)
      }),
  )
  await say('More')
  await poll(() =>
    page.locator('.log').evaluate((log) => log.scrollHeight - log.scrollTop - log.clientHeight),
  ).toBeLessThan(60)
})

test('the list of sessions goes past 100', async (context) => {
  const { page, backend, say, shows, button } = await web(context, ['Done.'])
  await say('Go')
  await shows('.log', '1 request')
  const session = await backend.pool.get(backend.pool.sessions.list()[0].header.id)
  for (let count = 0; count < 101; count++) session.fork()
  await button('Show older sessions').click()
  await poll(() => page.locator('.sidebar nav a').count()).toBe(102)
})

test('a task with a failure, a job and an approval fits in 390 px', async (context) => {
  const code = `await tools.job_start({ command: 'echo listening; sleep 100' })
await tools.bash({ command: 'echo "FAIL: PORT is not set"; exit 1' })
await tools.write({ file_path: '.env', content: 'PORT=8080\\n' })`
  const { page, say, shows, button } = await web(context, [{ code }, 'The port is set.'])
  await say('Find out why the check fails, and fix it')
  await shows('.prompt', '+PORT=8080')
  await shows('.processes', 'job')
  await page.setViewportSize({ width: 390, height: 800 })
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390)
  expect((await page.locator('.log').boundingBox()).height).toBeGreaterThan(100)
  await button('Allow once').press('Enter')
  await shows('.markdown', 'The port is set.')
})

test('at 390 px the list of sessions unfolds on request', async (context) => {
  const { page, button, shows } = await web(context)
  await page.setViewportSize({ width: 390, height: 800 })
  expect(await page.getByLabel('Search sessions').isVisible()).toBe(false)
  await button('Sessions').press('Enter')
  await shows('.sidebar', 'No sessions yet')
})

test('at 390 px a long approval keeps every answer in sight', async (context) => {
  const code = `await tools.job_start({ command: 'sleep 100' })\n${write('.env', 'A=1\\n'.repeat(300)).code}`
  const { page, say, shows, button } = await web(context, [{ code }])
  await page.setViewportSize({ width: 390, height: 700 })
  await say('Go')
  await shows('.prompt', '+A=1')
  const deny = await button('Deny').boundingBox()
  expect(deny.y + deny.height).toBeLessThan((await page.locator('.composer').boundingBox()).y)
})

test('an approval has the diff before the line of the program', async (context) => {
  const { page, say, shows } = await web(context, [write('.env')])
  await say('Go')
  await shows('.prompt', '+x')
  expect(await page.locator('.asked').innerText()).toMatch(/\+x.*line 1/s)
})

test('the chat stays at its end when the window narrows', async (context) => {
  const { page, say, shows } = await web(context, ['Some words that wrap in a narrow window. '.repeat(300)])
  await say('Go')
  await shows('.log', '1 request')
  await page.setViewportSize({ width: 390, height: 700 })
  await poll(() =>
    page.locator('.log').evaluate((log) => log.scrollHeight - log.scrollTop - log.clientHeight),
  ).toBeLessThan(60)
})

test('the cost in the top bar says how many requests had no prices', async (context) => {
  const config = 'llm: { config: { models: { deepseek/priced: { prices: { input: 1, output: 0 } } } } }'
  const { say, shows } = await web(context, ['One.', 'Two.'], { files: { '../home/config.yaml': config } })
  await say('Go')
  await shows('.log', '1 request')
  await say('/model deepseek/priced')
  await say('Again')
  await shows('.top', 'cost 0.0010 + 1 unpriced request')
})

test('an attachment outlasts a reload', async (context) => {
  const { page, model, attach, say, shows } = await web(context, ['Read.'])
  await attach(note)
  await poll(() => page.evaluate('JSON.stringify(sessionStorage)')).toContain(note.buffer.toString('base64'))
  await page.reload()
  await say('Go')
  await shows('.markdown', 'Read.')
  expect(model.requests[0].messages.at(-1).content).toContain('attached words')
})

test('an attachment that is too large to outlast a reload is named', async (context) => {
  const { page, attach, shows } = await web(context)
  await attach({ ...image, buffer: Buffer.alloc(3_500_000) })
  await page.reload()
  await shows('[role=alert]', `Attach them again: ${image.name}`)
})

test('an attachment that was sent does not come back with a reload', async (context) => {
  const { page, attach, say, shows, button } = await web(context, ['Read.'])
  await attach(note)
  await say('Go')
  await shows('.markdown', 'Read.')
  await page.reload()
  await shows('.markdown', 'Read.')
  expect(await page.locator('.composer').innerText()).not.toContain(note.name)
  await button('New session').click()
  await shows('.log', 'What shall we work on?')
  expect(await page.locator('.composer').innerText()).not.toContain(note.name)
})

test('an attached file shows as its name in the chat and in the title', async (context) => {
  const { page, attach, say, shows } = await web(context, ['Read.'])
  await attach({ ...note, name: 'n.txt' })
  await say('Go')
  await shows('.user', '[Attached file "n.txt"]')
  expect(await page.title()).toBe('Go [Attached file "n.txt"] · dsh')
})

test('the second click on an attachment does not remove the next', async (context) => {
  const { page, attach, shows } = await web(context)
  await attach(note, image)
  await page.getByTitle('Remove').first().click()
  await page.getByTitle('Remove').evaluate((it) => it.dispatchEvent(new MouseEvent('click', { detail: 2 })))
  await page.getByLabel('Message').fill('/he')
  await shows('.composer', '/help')
  await shows('.composer', image.name)
})

test.for(['/cost', '!true'])('%s leaves the attachments for the next message', async (command, context) => {
  const { page, model, attach, say, shows } = await web(context, ['Read.'])
  await attach(note)
  await say(command)
  await shows('main', command === '/cost' ? '0 requests' : 'A notice to the model')
  await poll(() => page.getByRole('button', { name: 'Cancel' }).count()).toBe(0)
  await say('Go')
  await shows('.markdown', 'Read.')
  expect(model.requests[0].messages.at(-1).content).toMatch(/Go.*attached words/s)
})

test('a !command leaves the box, and frees its connection, while it still runs', async (context) => {
  const { page, say, shows } = await web(context)
  const dropped = page.waitForEvent('requestfailed', (request) => request.url().includes('/messages'))
  await say('!sleep 100')
  await dropped
  await shows('.processes', 'sleep 100')
})

test('a half-typed answer survives a change of view', async (context) => {
  const { page, say, shows } = await web(context, [{ code: `await tools.ask_user({ question: 'Which?' })` }])
  await say('Go')
  await page.getByLabel('Your answer').fill('the blue')
  await page.getByRole('link', { name: 'SDK' }).click()
  await shows('.source', 'read(')
  await page.getByRole('link', { name: 'Chat' }).click()
  expect(await page.getByLabel('Your answer').inputValue()).toBe('the blue')
})

test('plan mode is shown in the other views too', async (context) => {
  const { page, say, shows } = await web(context)
  await say('/plan')
  await page.getByRole('link', { name: 'SDK' }).click()
  await shows('.source', 'read(')
  await shows('.banner.running', 'Plan mode is on')
})

test('/new keeps the model and the mode', async (context) => {
  const { page, say, shows } = await web(context, ['Done.'])
  await say('Go')
  await shows('.log', '1 request')
  const chosen = () => Promise.all(['Model', 'Mode'].map((name) => page.getByLabel(name, { exact: true }).inputValue()))
  await say('/model deepseek/other')
  await say('/mode read-only')
  await poll(chosen).toEqual(['deepseek/other', 'read-only'])
  await say('/new')
  await shows('.log', 'What shall we work on?')
  expect(await chosen()).toEqual(['deepseek/other', 'read-only'])
})

test('/undo --force shows what it would overwrite first', async (context) => {
  const { here, say, shows } = await web(context, [write('a.txt'), 'One.'])
  await say('Go')
  await shows('.log', 'Changed 1 file')
  here.write('a.txt', 'mine')
  await say('/undo --force')
  await shows('dialog', 'Overwrite and undo')
  expect(here.read('a.txt')).toBe('mine')
})

test("a command's answer is not shown with another session", async (context) => {
  const { page, say, shows } = await web(context, ['Done.'])
  await say('Go')
  await say('/mode read-only')
  await shows('.banner', 'now read-only')
  await page.goBack()
  await shows('.log', 'What shall we work on?')
  expect(await page.locator('main').innerText()).not.toContain('now read-only')
})

test('"Use this model" saves a key that was typed', async (context) => {
  const { here, page, button } = await web(context)
  // The scripted provider has no list of models, and the browser logs that request as an error.
  page.removeAllListeners('console')
  await button('Keys').click()
  await page.getByLabel('Key', { exact: true }).fill('made-up-key-99cc')
  await button('Use this model').click()
  await poll(() => here.read('../home/credentials.env')).toContain('made-up-key-99cc')
})

test('before the first message, the SDK is that of the chosen preset', async (context) => {
  const { page, shows } = await web(context)
  await page.getByLabel('Preset').selectOption('minimal')
  await page.getByRole('link', { name: 'SDK' }).click()
  await shows('h2', 'preset minimal')
})

test('a model without its provider is refused in the words of the page', async (context) => {
  const { page, box, shows } = await web(context)
  page.removeAllListeners('console')
  await page.getByLabel('Model', { exact: true }).fill('flash')
  await box.fill('Go')
  await box.press('Enter')
  await shows('[role=alert]', 'Expected the model as PROVIDER/NAME')
})

test('a program whose command failed is not called ok', async (context) => {
  const { say, shows } = await web(context, [{ code: `await tools.bash({ command: 'exit 3' })` }, 'Done.'])
  await say('Go')
  await shows('.card header', 'ended, 1 command failed')
})

test('a command that printed nothing offers no output', async (context) => {
  const { say, shows, button } = await web(context, [{ code: `await tools.bash({ command: 'true' })` }, 'Done.'])
  await say('Go')
  await shows('.markdown', 'Done.')
  expect(await button('Show all output').count()).toBe(0)
})

test("a subagent's failed command shows its exit code", async (context) => {
  const inner = { code: `await tools.bash({ command: 'false' })` }
  const { say, shows } = await web(context, [{ code: `await tools.subagent({ prompt: 'p' })` }, inner, 'In.', 'Out.'])
  await say('Go')
  await shows('.subagent', 'exit 1')
})

test('an address that names no view becomes that of the chat', async (context) => {
  const { page, say, shows } = await web(context, ['Done.'])
  await say('Go')
  await shows('.markdown', 'Done.')
  const chat = page.url()
  await page.evaluate(`location.hash = location.hash.replace('chat', 'nonsense')`)
  await poll(() => page.evaluate('location.href')).toBe(chat)
})
