import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { buildSync } from 'esbuild'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { bootRuntime, hasIsolatedVm, runOn } from '../../isolate/harness.ts'
import { isAlive } from '../../support/place.ts'
import { childrenOf } from '../../support/processes.ts'

const root = path.join(import.meta.dirname, '../../..')
const folder = mkdtempSync(path.join(tmpdir(), 'dsh-host-'))

// A host of its own, which runs the program in its argument and never disposes of the runtime.
const hostSource = `
  import { Runtime } from './isolate/host/runtime.ts'
  import { settingsSchema } from './isolate/settings.ts'
  const program = { code: process.argv[2], tools: [], seed: 1, timeZone: 'UTC' }
  await new Runtime(settingsSchema.parse({})).run(program, { output: console.log, waitedMs: () => 0 }, new AbortController().signal)`

beforeAll(() => {
  writeFileSync(path.join(folder, 'package.json'), '{ "type": "module", "imports": { "#dist/*": "./dist/*" } }')
  for (const name of ['node_modules', 'dist']) symlinkSync(path.join(root, name), path.join(folder, name))
  const stdin = { contents: hostSource, resolveDir: root }
  buildSync({ stdin, bundle: true, format: 'esm', packages: 'external', outfile: path.join(folder, 'host.js') })
})
afterAll(() => rmSync(folder, { recursive: true }))

const runnersOf = (host?: number) => childrenOf(host, /runner\.js/)
const startHost = (code: string) => spawn(process.execPath, [path.join(folder, 'host.js'), code])

test('a spinning runner does not outlive a host that is killed', async () => {
  const host = startHost('console.log("spinning"); for (;;) {}')
  await once(host.stdout, 'data')
  const runners = runnersOf(host.pid)
  host.kill('SIGKILL')
  expect(runners).toHaveLength(1)
  await expect.poll(() => runners.filter(isAlive), { timeout: 10_000 }).toEqual([])
})

test('an idle runner does not keep its host alive', async () => {
  expect(await once(startHost('return 1'), 'exit')).toEqual([0, null])
})

test('a runner that dies fails only the program that it was running', async () => {
  const { runtime, dispose } = await bootRuntime({})
  const killRunners = () => {
    for (const pid of runnersOf(process.pid)) process.kill(pid, 'SIGKILL')
  }
  const { error } = await runOn(runtime, 'console.log(); for (;;) {}', { host: { output: killRunners } })
  expect(error).toEqual({ kind: 'aborted', message: expect.stringContaining('SIGKILL') })
  expect((await runOn(runtime, 'return 1')).value).toBe(1)
  await dispose()
})

test('unloading the plugin stops its programs and its runners', async () => {
  const { runtime, dispose } = await bootRuntime({})
  let disposed: Promise<void> | undefined
  const output = () => {
    disposed = dispose()
  }
  expect((await runOn(runtime, 'console.log(); for (;;) {}', { host: { output } })).error?.kind).toBe('aborted')
  await disposed
  expect(runnersOf(process.pid)).toEqual([])
})

test('with the check off, syntax errors and imports are still refused', async () => {
  const { runtime, dispose } = await bootRuntime({ check: false })
  const check = (code: string) => runtime.check(code, 'declare const tools: {}', new AbortController().signal)
  expect(await check('\nconst = 1')).toMatchObject({ kind: 'syntax', line: 2 })
  expect(await check('\nimport fs from "node:fs"')).toMatchObject({ line: 2 })
  expect(await check('tools.nope()')).toBeUndefined()
  await dispose()
})

test('the default engine is isolated-vm where there is one', async () => {
  const { runtime, dispose } = await bootRuntime({})
  expect(runtime.engine).toBe(hasIsolatedVm ? 'isolated-vm' : 'quickjs')
  await dispose()
})

test.skipIf(hasIsolatedVm)('asking for isolated-vm on Node 20 names the fix', async () => {
  const { runtime, dispose } = await bootRuntime({})
  await expect(runOn(runtime, 'return 1', { engine: 'isolated-vm' })).rejects.toThrow('--engine quickjs')
  await dispose()
})
