import { lstatSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { open } from '../../support/harness.ts'
import { guardedMcp } from '../../support/mcp-http.ts'
import { hasSandbox, type Place, place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

const listing = (url: string) => JSON.stringify({ mcpServers: { s: { url } } })
const filesUnder = (folder: string) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, String(name)))
    .filter((file) => lstatSync(file).isFile())

/** Runs `dsh mcp login`, and plays the browser. */
async function login(here: Place) {
  const { output, done } = here.start(['mcp', 'login', 's', '--no-open'])
  await expect.poll(() => output.stdout || output.stderr, { timeout: 20_000 }).toMatch(/^http.*\n/)
  const page = new URL(output.stdout.trim())
  expect((await fetch(`${page.searchParams.get('redirect_uri')}?code=other&state=other`)).status).toBe(400)
  await fetch(page)
  return done
}

async function signedIn() {
  const server = await guardedMcp()
  const here = place({ '../home/mcp.json': listing(server.url) })
  const ended = await login(here)
  expect(ended).toMatchObject({ code: 0, stdout: expect.stringContaining('saved') })
  return { ...server, here, printed: ended.stdout + ended.stderr }
}

test('a sign-in lasts, is refreshed once for calls made together, and ends with logout', async () => {
  const { here, state } = await signedIn()
  const { run } = await open(here, { mode: 'full-access' })
  const looks = 'return (await Promise.all([tools.s.look({}), tools.s.look({}), tools.s.look({})])).length'
  expect(await run(looks)).toMatchObject({ value: 3 })
  for (const _ of [1, 2]) {
    state.access = 'expired'
    expect(await run(looks)).toMatchObject({ value: 3 })
  }
  expect(state.grants).toEqual(['authorization_code', 'refresh_token', 'refresh_token'])
  expect((await here.dsh(['mcp', 'logout', 's'])).code).toBe(0)
  expect(filesUnder(join(here.home, 'mcp-auth'))).toEqual([])
  expect((await run(looks)).error?.message).toContain('dsh mcp login s')
})

test('a revoked sign-in says how to sign in again, and the session then goes on', async () => {
  const { here, state } = await signedIn()
  const { run } = await open(here, { mode: 'full-access' })
  expect((await run('return tools.s.look({})')).ok).toBe(true)
  state.access = state.refresh = 'revoked'
  expect((await run('return tools.s.look({})')).error?.message).toContain('dsh mcp login s')
  state.refuses = true
  expect(await login(here)).toMatchObject({ code: 1, stderr: expect.stringContaining('access_denied') })
  state.refuses = false
  await login(here)
  expect((await run('return tools.s.look({})')).ok).toBe(true)
})

test('tokens are out of reach of commands, and never in the log', async () => {
  const { here, state, printed } = await signedIn()
  const [file = ''] = filesUnder(join(here.home, 'mcp-auth'))
  expect(statSync(file).mode & 0o777).toBe(0o600)
  const confined = await guarded(here)
  expect(await confined.verdict('read', { file_path: file })).not.toBe('allow')
  if (hasSandbox) expect(JSON.stringify(await confined.bash(`cat ${file}; env`))).not.toContain(state.access)

  // With full access a command can read any file, so the log masks what it finds, whether or not the server is in use.
  const cat = `return (await tools.bash({ command: 'cat ${file}' })).stdout.length`
  const free = await open(here, { mode: 'full-access' })
  state.access = 'expired'
  expect((await free.run(`await tools.s.look({}); ${cat}`)).value).toBeGreaterThan(100)
  here.write('../home/mcp.json', '{}')
  const later = await open(here, { mode: 'full-access' })
  expect((await later.run(cat)).value).toBeGreaterThan(100)
  await Promise.all([confined.close(), free.close(), later.close()])
  const stored = filesUnder(here.home).flatMap((other) => (other === file ? [] : readFileSync(other, 'utf8')))
  expect(stored.join()).toContain('[dsh-key MCP_OAUTH')
  expect(state.issued).toHaveLength(4)
  expect(state.issued.filter((token) => `${printed}${stored}`.includes(token))).toEqual([])
})

test('a token does not follow a name to another server', async () => {
  const { here, state } = await signedIn()
  const other = await guardedMcp()
  other.state.access = state.access
  here.write('../home/mcp.json', listing(other.url))
  expect(await here.json(['mcp', 'list'])).toMatchObject([
    { state: 'failed', problem: expect.stringContaining('dsh mcp login s') },
  ])
})
