import fs from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { open } from '../../support/harness.ts'
import { place } from '../../support/place.ts'

const long = 'x'.repeat(70)
const paths = ['a', 'b', 'link', 'twin', 'new', 'new/inner', 'deep/er/c', 'deep/d', `1${long}`, `2${long}`]
const path = fc.constantFrom(...paths)
const operation = fc.oneof(
  fc.tuple(path, fc.nat(9)).map(([file_path, n]) => ['write', { file_path, content: `. ${n}` }]),
  fc.tuple(path, fc.nat(9)).map(([file_path, n]) => ['edit', { file_path, old_string: '.', new_string: `. ${n}` }]),
  fc.tuple(path, fc.nat(9)).map(([file_path, n]) => ['edit', { file_path, old_string: ' 0', new_string: ` ${n}` }]),
  path.map((file_path) => ['read', { file_path }]),
)

async function apply(operations, atOnce: boolean) {
  const here = place({ a: '.', b: '.', link: { symlink: 'a' } })
  fs.linkSync(join(here.cwd, 'b'), join(here.cwd, 'twin'))
  const before = here.tree()
  const { run, controller, close } = await open(here)
  const { value } = await run(`const settled = []
    const make = ([tool, args], n) => tools[tool](args).catch((error) => error.code).then((got) => settled.push([n, got]))
    const all: any[] = ${JSON.stringify(operations)}
    ${atOnce ? 'await Promise.all(all.map(make))' : 'for (const [n, one] of all.entries()) await make(one, n)'}
    return settled`)
  const tree = here.tree()
  // Undo takes an edit under a file's second name for somebody else's change to the first.
  await controller.undo({ force: true })
  expect(here.tree()).toEqual(before)
  await close()
  // Reads overlap with each other, and settle in any order.
  const writes = value.filter(([n]) => operations[n][0] !== 'read')
  return { tree, writes, results: value.toSorted(([a], [b]) => a - b) }
}

test('writes made at once give the results, the order and the files of writes made in turn, and are undone', async () => {
  const property = fc.asyncProperty(fc.array(operation, { minLength: 20, maxLength: 30 }), async (operations) => {
    expect(await apply(operations, true)).toEqual(await apply(operations, false))
  })
  await fc.assert(property, { seed: 22, numRuns: 8, endOnFailure: true })
})

test('writes overlap, and none begins before its record is on disk', async () => {
  const { run, ctx, agent } = await open(place())
  const { session } = agent
  let syncedSeq = 0
  const [sync, syncTogether] = [session.sync.bind(session), session.syncTogether.bind(session)]
  session.sync = () => {
    sync()
    syncedSeq = session.lastSeq
  }
  session.syncTogether = async () => {
    const seq = session.lastSeq
    await syncTogether()
    syncedSeq = Math.max(syncedSeq, seq)
  }
  const disk = ctx.get('fs')
  const { write } = disk
  const early = []
  let [writing, mostWriting] = [0, 0]
  disk.write = async (file, bytes) => {
    const record = session.read().find(({ type, data }) => type === 'file/change' && file.endsWith(`/${data.path}`))
    if (!(record?.seq <= syncedSeq)) early.push(file)
    mostWriting = Math.max(mostWriting, ++writing)
    await write(file, bytes).finally(() => writing--)
  }
  const code = "await Promise.all([...'abcdefghij'].map((file_path) => tools.write({ file_path, content: 'x' })))"
  expect((await run(code)).ok).toBe(true)
  expect(early).toEqual([])
  expect(mostWriting).toBeGreaterThan(1)
})

test('a write that waits for approval comes after the earlier ones, and holds back the later ones', async () => {
  const here = place()
  const { run, controller } = await open(here)
  let seen = []
  controller.respondWith({
    async approve() {
      await new Promise((go) => setTimeout(go, 20))
      seen = Object.keys(here.tree())
      return { kind: 'once' }
    },
  })
  await run("await Promise.all(['a', '.env', 'c'].map((file_path) => tools.write({ file_path, content: 'x' })))")
  expect(seen).toEqual(['a'])
  expect(Object.keys(here.tree())).toEqual(['.env', 'a', 'c'])
})
