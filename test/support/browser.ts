import { type BrowserContextOptions, chromium } from 'playwright-core'
import { expect, onTestFinished, type TestContext } from 'vitest'
import { perFile } from './per-file.ts'
import { installed } from './place.ts'

const executablePath = installed('chromium')
const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update']

/** Opens a page for one test, which fails on any error in the page, a breach of its content policy included. */
export async function visit({ skip }: Pick<TestContext, 'skip'>, url: string, options?: BrowserContextOptions) {
  skip(!executablePath, 'chromium is not on PATH')
  const browser = perFile(
    'browser',
    () => chromium.launch({ executablePath, args }),
    async (it) => (await it).close(),
  )
  const page = await (await browser).newPage({ viewport: { width: 1440, height: 900 }, ...options })
  const [errors, requests] = [[] as string[], [] as string[]]
  page.on('pageerror', (error) => errors.push(error.message))
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()))
  page.on('request', (request) => requests.push(request.url()))
  onTestFinished(async () => {
    await page.close()
    expect(errors).toEqual([])
  })
  await page.goto(url)
  return { page, requests }
}
