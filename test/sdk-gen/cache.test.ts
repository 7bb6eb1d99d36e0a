import { mkdtemp, readdir, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { generateSdk } from '../../sdk-gen/index.ts'

const tools = [{ name: 'ping' }]
let dir: string

beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), 'dsh-sdk-'))
})

afterEach(async () => {
  vi.doUnmock('ts-morph')
  vi.resetModules()
  await rm(dir, { recursive: true })
})

/** The generator as a new process would have it, with nothing in memory. */
async function restart(): Promise<typeof generateSdk> {
  vi.resetModules()
  return (await import('../../sdk-gen/index.ts')).generateSdk
}

test('a hit in any cache folder does not load ts-morph', async () => {
  const sdk = await generateSdk(tools, { cacheDirs: [dir] })
  vi.doMock('ts-morph', () => Promise.reject(new Error('ts-morph was loaded')))
  const generate = await restart()
  const cacheDirs = [join(dir, 'missing'), dir]
  expect(await generate(tools, { cacheDirs })).toBe(sdk)
  await expect(generate([{ name: 'ping', description: 'Changed.' }], { cacheDirs })).rejects.toThrow()
})

test('a damaged file is a miss', async () => {
  const sdk = await generateSdk(tools, { cacheDirs: [dir] })
  for (const name of await readdir(dir)) await writeFile(join(dir, name), 'declare const')
  expect(await (await restart())(tools, { cacheDirs: [dir] })).toBe(sdk)
})

test('a cache that cannot be written is no error', async () => {
  await writeFile(join(dir, 'file'), '')
  expect(await generateSdk(tools, { cacheDirs: [join(dir, 'file', 'cache')] })).toContain('ping(')
})

test('the folder stays bounded and keeps files that are not its own', async () => {
  await writeFile(join(dir, 'notes.txt'), '')
  for (let index = 0; index < 70; index++) await generateSdk([{ name: `t${index}` }], { cacheDirs: [dir] })
  const names = await readdir(dir)
  expect(names).toHaveLength(65)
  expect(names).toContain('notes.txt')
})
