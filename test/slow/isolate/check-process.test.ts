import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, rmSync } from 'node:fs'
import path from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { build } from 'esbuild'
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { Checker } from '../../../isolate/check/index.ts'
import { sdk } from '../../isolate/check-sdk.ts'
import { isAlive } from '../../support/place.ts'
import { childrenOf, processes } from '../../support/processes.ts'

const signal = new AbortController().signal
const wrong = 'await tools.read({ path: "a" })'
const patiently = { timeout: 20_000 }

function open(limitMs = 50_000): Checker {
  const checker = new Checker({ limitMs })
  onTestFinished(() => checker.dispose())
  return checker
}

const compilersOf = (host: number | undefined) => childrenOf(host, /\btsc\b/)

async function compilerOf(checker: Checker): Promise<number> {
  expect((await checker.check(wrong, sdk, signal))?.kind).toBe('type')
  const pids = compilersOf(process.pid)
  expect(pids).toHaveLength(1)
  return pids[0] as number
}

test('a program that does not use the SDK is judged without TypeScript', async () => {
  const checker = open()
  expect(await checker.check('return [1].map((n) => n + 1)', sdk, signal)).toBeUndefined()
  expect(await checker.check('\nreturn process.env', sdk, signal)).toMatchObject({ kind: 'type', line: 2 })
  expect(await checker.check('tools.read(', sdk, signal)).toMatchObject({ kind: 'syntax', line: 1 })
  expect(compilersOf(process.pid)).toEqual([])
})

test('checks made at once each get their own answer, against their own declarations', async () => {
  const checker = open()
  checker.warm(sdk)
  const other = 'declare const tools: { read(args: { path: string }): Promise<any> }'
  // A checker that has crashed also lets a program through, but says so.
  const onUnchecked = vi.fn()
  const checks = [0, 1, 2, 3, 4, 5].map((n) =>
    checker.check('\n'.repeat(n) + wrong, n % 2 ? other : sdk, signal, { onUnchecked }),
  )
  expect((await Promise.all(checks)).map((error) => error?.line)).toEqual([1, undefined, 3, undefined, 5, undefined])
  expect(onUnchecked).not.toHaveBeenCalled()
})

test('a checker that has died is replaced', async () => {
  const checker = open()
  const first = await compilerOf(checker)
  process.kill(first, 'SIGKILL')
  expect(await compilerOf(checker)).not.toBe(first)
})

test('a check that hangs lets the program run, and the next check works', async () => {
  const checker = open(3000)
  await expect.poll(() => checker.check(wrong, sdk, signal), patiently).toBeDefined()
  const stuck = await compilerOf(checker)
  process.kill(stuck, 'SIGSTOP')
  const onUnchecked = vi.fn()
  expect(await checker.check(wrong, sdk, signal, { onUnchecked })).toBeUndefined()
  expect(onUnchecked.mock.calls).toEqual([['the check took more than 3 s']])
  expect(isAlive(stuck)).toBe(false)
  await expect.poll(() => checker.check(wrong, sdk, signal), patiently).toBeDefined()
})

test('a check can be cancelled while the checker is busy', async () => {
  const checker = open()
  process.kill(await compilerOf(checker), 'SIGSTOP')
  const cancel = new AbortController()
  const pending = checker.check(wrong, sdk, cancel.signal)
  setImmediate(() => cancel.abort())
  expect((await pending)?.kind).toBe('aborted')
})

test('disposal leaves no process, even during start-up', async () => {
  const [started, starting] = [open(), open()]
  const pid = await compilerOf(started)
  const pending = starting.check(wrong, sdk, signal)
  await Promise.resolve()
  await Promise.all([started.dispose(), starting.dispose(), pending])
  expect(isAlive(pid)).toBe(false)
  await expect.poll(() => compilersOf(process.pid), patiently).toEqual([])
})

test('disposal leaves no zombie, at whichever moment it comes', async () => {
  const zombies = () => processes().filter(({ parent, zombie }) => parent === process.pid && zombie)
  const earlier = zombies().map(({ pid }) => pid)
  const used = open()
  await compilerOf(used)
  await used.dispose()
  for (let waitMs = 0; waitMs < 200; waitMs += 10) {
    const starting = open()
    starting.warm(sdk)
    await sleep(waitMs)
    await starting.dispose()
  }
  await expect.poll(() => zombies().filter(({ pid }) => !earlier.includes(pid))).toEqual([])
})

test.runIf(process.platform === 'linux')('TypeScript gets an empty environment', async () => {
  expect(readFileSync(`/proc/${await compilerOf(open())}/environ`, 'utf8')).toBe('')
})

test('thousands of tools are searched for the one that was meant', async () => {
  const tools = Array.from({ length: 7000 }, (_, n) => `tool_${n}(args: { n: number }): Promise<{ n: number }>`)
  const error = await open().check(
    'await tools.tool6999({ n: 1 })',
    `declare const tools: {${tools.join('\n')}}`,
    signal,
  )
  expect(error?.message).toContain('Did you mean tool_6999?')
  expect(error?.message.length).toBeLessThan(1000)
})

test('a program too deep to follow is let through, and the caller is told', async () => {
  const onUnchecked = vi.fn()
  const code = `const a = {}\nreturn a${'.b'.repeat(20_000)} + tools.nope`
  expect(await open(1000).check(code, sdk, signal, { onUnchecked })).toBeUndefined()
  expect(onUnchecked.mock.calls).toEqual([['the check took more than 1 s']])
})

// Under dist/, where the bundle finds the packages and the checker.
const bundle = path.join(import.meta.dirname, `../../../dist/check-host-${process.pid}.js`)
beforeAll(async () => {
  const entryPoints = [path.join(import.meta.dirname, '../../../isolate/check/index.ts')]
  await build({ entryPoints, outfile: bundle, bundle: true, format: 'esm', platform: 'node', packages: 'external' })
})
afterAll(() => rmSync(bundle))

/** A host that has checked one program, and lives until its input ends. Then it runs `last`. */
async function startHost(last = '') {
  const script = `
    const checker = new (await import(${JSON.stringify(bundle)})).Checker({ limitMs: 50000 })
    const check = () => checker.check(${JSON.stringify(wrong)}, ${JSON.stringify(sdk)}, new AbortController().signal)
    console.log((await check()).kind)
    process.stdin.resume().on('end', () => { ${last} })`
  const host = spawn(process.execPath, ['--input-type=module', '-e', script], { stdio: ['pipe', 'pipe', 'inherit'] })
  onTestFinished(() => void host.kill('SIGKILL'))
  expect(String(await once(host.stdout, 'data'))).toBe('type\n')
  return { host, compiler: compilersOf(host.pid)[0] as number }
}

test('an idle checker does not keep its host alive', async () => {
  const { host, compiler } = await startHost()
  host.stdin.end()
  expect(await once(host, 'exit')).toEqual([0, null])
  await expect.poll(() => isAlive(compiler), patiently).toBe(false)
})

test('a host can exit while its checker is stuck', async () => {
  const { host, compiler } = await startHost('check(); setTimeout(() => process.exit(3), 100)')
  process.kill(compiler, 'SIGSTOP')
  host.stdin.end()
  expect(await once(host, 'exit')).toEqual([3, null])
})

test('a stuck checker does not outlive a host that is killed', async () => {
  const { host, compiler } = await startHost()
  process.kill(compiler, 'SIGSTOP')
  host.kill('SIGKILL')
  await expect.poll(() => isAlive(compiler), patiently).toBe(false)
})
