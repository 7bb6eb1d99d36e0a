import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { pageHtml } from '../../../app/web/export/html.ts'
import { Mask } from '../../../app/web/export/mask.ts'
import { visit } from '../../support/browser.ts'
import { open } from '../../support/harness.ts'
import { place } from '../../support/place.ts'

const textOf = (page, name) => expect.poll(() => page.getByRole('region', { name, exact: true }).innerText())

test('the page steps through a session, asks for nothing, and keeps hostile text as text', async (context) => {
  const hostile = '</script><!--<script><img src=x onerror="document.title=1">\x1b[31m'
  const at = place({ 'a.txt': hostile })
  const { run } = await open(at)
  await run(`const { content } = await tools.read({ file_path: 'a.txt' }) // </script>
for (const name of ['b', 'c']) await tools.write({ file_path: name, content })
console.log('copied')
await tools.read({ file_path: 'gone' })`)
  await run('await tools.raed({})')
  expect(await at.json(['audit', '--html', 'page é.html'])).toMatchObject({ calls: 4, withVariables: 4, masked: true })
  const url = pathToFileURL(`${at.cwd}/page é.html`).href
  const { page, requests } = await visit(context, url)
  await textOf(page, 'Result').toContain(hostile.replace('\x1b', '\\x1b'))
  await textOf(page, 'Output').toContain('copied')
  for (const key of ['ArrowRight', 'ArrowRight']) await page.keyboard.press(key)
  await textOf(page, 'Variables').toMatch(/name\s+'c'/)
  await textOf(page, 'Changes').toContain('+</script>')
  expect(await page.locator('.line[aria-current=true] .number').innerText()).toBe('2')
  await page.keyboard.press('ArrowLeft')
  await textOf(page, 'Variables').toMatch(/name\s+'b'/)
  await page.getByLabel('Status').selectOption('error')
  await textOf(page, 'Error').toContain('gone')
  expect(await page.locator('.call').count()).toBe(1)
  await page.getByRole('button', { name: 'Program 2' }).click()
  await textOf(page, 'Error (type, line 1)').toContain('raed')
  await page.getByRole('button', { name: 'Session changes' }).click()
  await expect.poll(() => page.locator('.changes summary code').allInnerTexts()).toEqual(['b', 'c'])
  expect(await page.locator('img').count()).toBe(0)
  expect(requests).toEqual([url])
})

test('20,000 calls fold, open as a few rows, and filter; nested and direct calls are stepped too', async (context) => {
  const call = (step, more = {}) => ({
    step,
    id: step,
    line: 1,
    tool: 'read',
    args: { file_path: `f${step}.txt` },
    status: 'ok' as const,
    started: true,
    calledAt: step,
    ...more,
  })
  const calls = Array.from({ length: 20_000 }, (_, index) => call(index + 1))
  const saved = call(20_001, { line: 0, tool: 'saved', code: '\ninner()', calls: [call(20_002, { line: 2 })] })
  const program = { id: 0, code: 'outer()', status: 'ok' as const, startedAt: 0, logs: [], calls }
  const report = { session: 's', programs: [program], calls: [saved], changes: [] }
  const file = place().write('page.html', pageHtml({ report, scopes: {}, masked: true }))
  const { page } = await visit(context, pathToFileURL(file).href)
  await textOf(page, 'Variables').toContain('dsh audit s --step 1')
  expect(await page.locator('.call').count()).toBe(1)
  await page.getByRole('button', { name: '20,000 read ok' }).click()
  await page.locator('.timeline').evaluate((list) => list.scrollTo(0, list.scrollHeight))
  await page.getByText('f20000.txt').click()
  expect(await page.locator('.call').count()).toBeLessThan(100)
  await page.keyboard.press('ArrowDown')
  await textOf(page, 'Program').toContain('without a program')
  await page.keyboard.press('ArrowRight')
  await expect.poll(() => page.locator('.line[aria-current=true]').innerText()).toContain('inner()')
  await page.getByLabel('Path').fill('f777.')
  await textOf(page, 'Arguments').toContain('f777.txt')
})

test('what secret files held is masked wherever it went, unless --no-mask', async () => {
  const secrets = ['plum-orchard-lantern', 'hunter', 'walrus tusk', 'quince-jam', 'untouched-line']
  const at = place({
    '.env': `# settings\r\nSIGNING="${secrets[0]}"\r\nDB=postgres://app:${secrets[1]}@db/shop\r\n`,
    'vault/notes.txt': `${secrets[2]}\n`,
    'old.key': `${secrets[4]}\n`,
    '.env.example': 'SAMPLE=public-sample\n',
    '../home/config.yaml': 'policy: { config: { secrets: [vault/] } }',
  })
  const { run } = await open(at, { mode: 'full-access' })
  const outcome = await run(`const { content } = await tools.read({ file_path: '.env' })
const signing = content.split('"')[1]
const { stdout } = await tools.bash({ command: 'cat vault/notes.txt' })
console.log(signing.slice(0, 12), btoa(signing), content.split(/[:@]/)[2])
await tools.write({ file_path: 'copy.txt', content: signing + ' ' + stdout })
await tools.write({ file_path: 'old.key', content: '${secrets[3]}' })
return { [signing]: stdout.trim(), sample: await tools.read({ file_path: '.env.example' }) }`)
  expect(outcome.error).toBeUndefined()
  const [, , unwritable] = await Promise.all([
    at.dsh(['audit', '--html', 'masked.html']),
    at.dsh(['audit', '--html', 'bare.html', '--no-mask']),
    at.dsh(['audit', '--html', 'no/such/page.html']),
  ])
  for (const secret of [...secrets, secrets[0].slice(0, 12), btoa(secrets[0])]) {
    expect(at.read('bare.html')).toContain(secret)
    expect(at.read('masked.html')).not.toContain(secret)
  }
  expect(at.read('masked.html')).toContain('public-sample')
  expect(unwritable).toMatchObject({ code: 2, stderr: expect.stringContaining('Cannot write the page') })
})

test('strings that look like keys are masked, and ordinary code is not', () => {
  const mask = new Mask(new Set())
  const body = 'aB3'.repeat(12)
  for (const start of ['sk-', 'ghp_', 'AIza', 'Bearer ', 'API_KEY=', '"password": "', '-----BEGIN PRIVATE KEY-----\n'])
    expect(mask.text(`x\n${start}${body}`)).toMatch(/\[masked\]$/)
  expect(mask.text(`'first\\nsk-${body}'`)).toBe(`'first\\n[masked]'`)
  expect(mask.json({ apiKey: body, url: 'https://me:pass@host' })).toEqual({
    apiKey: '[masked]',
    url: 'https://me:[masked]@host',
  })
  const code =
    'const token = tokens[0], password = sha256sum(x) // task-runner-for-the-build, commit 5d1c0ffee5d1c0ffee'
  expect(mask.text(code)).toBe(code)
})
