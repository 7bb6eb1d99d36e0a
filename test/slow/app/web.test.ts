import { expect, test } from 'vitest'
import { visit } from '../../support/browser.ts'
import { chatServer, serve } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'

const poll = (read) => expect.poll(read, { timeout: 20_000, interval: 50 })

async function web(context, script, files = {}, withKey = true) {
  const [here, model] = [place(files), await chatServer(script)]
  const server = here.start(['web', '--port', '0', '--no-open', ...model.flags], { env: withKey ? model.env : {} })
  const address = () => /http:\S+token=\S+/.exec(server.output.stdout + server.output.stderr)?.[0]
  await poll(address).toBeDefined()
  const { page, requests } = await visit(context, address() ?? '')
  const click = (name: string, role: 'button' | 'link' = 'button') =>
    page.getByRole(role, { name, exact: true }).click()
  const shows = (selector: string, text: string) =>
    poll(async () => (await page.locator(selector).allInnerTexts()).join('\n')).toContain(text)
  async function say(text: string, key = 'Enter') {
    await page.getByLabel('Message').fill(text)
    await page.keyboard.press(key)
  }
  return { here, model, server, page, requests, click, shows, say }
}

const hostile = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
const code = `const names = ['a.txt', 'b.txt']
await Promise.all(names.map((file_path) => tools.read({ file_path })))
await tools.write({ file_path: '.env', content: 'PORT=8080\\n' })
console.log(${JSON.stringify(hostile)})`
const reply = (host: string) => `**All set.** ${hostile} ![pixel](${host}/x.png) [bad](javascript:alert(1)) \`a < b\``

test('a task with an approval, a reload, a steer, an inspection and an undo', { timeout: 90_000 }, async (context) => {
  const files = { 'a.txt': 'a', 'b.txt': 'b' }
  const elsewhere = await serve((_, response) => response.end())
  const { here, model, page, requests, click, shows, say } = await web(
    context,
    [{ code }, reply(elsewhere), 'Next.'],
    files,
  )
  await shows('.sidebar', 'No sessions yet')
  expect(page.url()).not.toContain('token')
  await page
    .locator('[type=file]')
    .setInputFiles({ name: 'né e.txt', mimeType: 'text/plain', buffer: Buffer.from('attached words') })
  await say('Set the port')
  await shows('.prompt', '+PORT=8080')
  await say('Keep it short')
  await shows('.pending', 'Keep it short')
  await say('Then rest', 'Alt+Enter')
  await shows('.pending', 'Queued')
  await page.getByLabel('Message').fill('half a thought')

  await page.reload()
  await shows('.prompt', "line 3 await tools.write({ file_path: '.env'")
  await shows('.log .count', '2 calls')
  expect(await page.getByLabel('Message').inputValue()).toBe('half a thought')
  expect(here.read('.env')).toBeNull()
  await click('Allow once')
  await shows('.markdown', 'Next.')
  expect(here.read('.env')).toBe('PORT=8080\n')
  expect(JSON.stringify(model.requests[0])).toContain('né e.txt')
  expect(JSON.stringify(model.requests[1])).toContain('Keep it short')
  expect(JSON.stringify(model.requests[1])).not.toContain('Then rest')
  await poll(() => page.locator('.user').count()).toBe(3)

  await shows('.markdown', `All set. ${hostile} [image: pixel] bad a < b`)
  await shows('.ending', hostile)
  expect(await page.locator('#app img, #app script, [href^=javascript]').count()).toBe(0)
  expect(new Set(requests.map((url) => new URL(url).origin)).size).toBe(1)

  await click('Trajectory', 'link')
  await page.getByLabel('Source').selectOption('step')
  await page
    .getByRole('option', { name: /step\/start/ })
    .nth(1)
    .click()
  await shows('.request', 'Keep it short')
  await click('Show as JSON')
  const sent = JSON.parse((await page.locator('.request pre').textContent()) ?? '')
  expect(sent.system).toBe(model.requests[1]?.messages[0]?.content)

  await click('Inspector', 'link')
  await shows('.stepper', 'Step 1 of 3')
  await page.locator('.row.call').nth(1).click()
  await page.keyboard.press('ArrowRight')
  await shows('.detail', '+PORT=8080')
  await page.reload()
  await shows('.line[aria-current=true]', 'tools.write')
  await shows('.variables', 'b.txt')
  await click('Replay')
  await shows('.banner', 'Program 1: identical')
  await click('Undo')
  await click('Undo these changes')
  await shows('.banner', 'Undid the changes')
  expect(here.read('.env')).toBeNull()

  const first = page.url().split('/')[5]
  await click('Fork')
  await poll(() => page.locator('.sidebar nav a').count()).toBe(2)
  expect(page.url()).not.toContain(first)
  await page.getByLabel('Search sessions').fill('nowhere to be found')
  await shows('.sidebar', 'No session holds that text')
})

test('a denial, a big loop and a cancel; then a dropped connection doubles nothing', {
  timeout: 90_000,
}, async (context) => {
  const loop = `for (let i = 0; i < 300; i++) await tools.read({ file_path: 'a.txt' })
await tools.write({ file_path: '.env', content: 'x' })`
  const script = [{ code: loop }, () => new Promise(() => {}), 'Back again.']
  const { model, page, click, shows, say } = await web(context, script, { 'a.txt': 'a' })
  await say('Read a lot')
  await page.getByLabel('Why not?').fill('not that file')
  await shows('.log .count', '300 calls')
  expect(await page.locator('.log .count').count()).toBe(2)
  await click('Deny')
  await poll(() => JSON.stringify(model.requests[1] ?? '')).toContain('not that file')
  await say('never seen')
  await shows('.pending', 'never seen')
  await page.keyboard.press('Escape')
  await poll(() => page.getByLabel('Message').inputValue()).toBe('never seen')
  await click('Resume')
  await shows('.markdown', 'Back again.')

  const again = page.waitForRequest(/stream.*after=[1-9]/)
  await page.evaluate('stop()')
  await again
  await page.getByLabel('Mode', { exact: true }).selectOption('read-only')
  await poll(() => page.locator('.banner').allInnerTexts()).toEqual([expect.stringContaining('now read-only')])
  expect(await page.locator('.user, .card').count()).toBe(2)
  await click('Trajectory', 'link')
  await page.getByLabel('Events').press('End')
  await shows('[aria-selected=true]', 'session/mode')
  expect(await page.locator('.rows button').count()).toBeLessThan(100)
})

test('it tells of a missing key, a new tool, a wrong token and a server that is gone', {
  timeout: 90_000,
}, async (context) => {
  const { here, server, page, click, shows } = await web(context, [], {}, false)
  await shows('.composer', 'DEEPSEEK_API_KEY')
  await click('Plugins', 'link')
  await shows('.plugin', 'active')
  await click('SDK', 'link')
  await shows('.source', 'read(')
  await here.dsh(['tools', 'new', 'word_count', '--global'])
  await shows('.source', 'word_count')

  // The browser logs each failed request as an error.
  page.removeAllListeners('console')
  const address = /http:\S+/.exec(server.output.stdout + server.output.stderr)?.[0] ?? ''
  await page.goto(`${address}wrong`)
  await shows('main', 'needs its token')
  await page.goto(address)
  await shows('main', 'What shall we work on?')
  server.child.kill()
  await shows('.banner', 'The server is gone')
})
