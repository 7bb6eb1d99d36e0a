import { type Browser, type BrowserContextOptions, chromium } from 'playwright-core'
import { afterAll, expect, onTestFinished, type TestContext } from 'vitest'
import { installed } from './place.ts'

const executablePath = installed('chromium')
const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update']
let browser: Promise<Browser> | undefined
afterAll(async () => (await browser)?.close())

/** Opens a page for one test, which fails on any error in the page, a breach of its content policy included. */
export async function visit({ skip }: Pick<TestContext, 'skip'>, url: string, options?: BrowserContextOptions) {
  skip(!executablePath, 'chromium is not on PATH')
  browser ??= chromium.launch({ executablePath, args })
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
