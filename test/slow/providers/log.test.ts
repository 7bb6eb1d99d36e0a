import fs from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { readBackwards } from '../../../providers/log/backwards.ts'
import { open } from '../../support/harness.ts'
import { copyLog, place, withoutSums } from '../../support/place.ts'

// Users keep their logs. This test and its fixture, recorded with a scripted model, stay as they are for good.
test('the committed version 1 log is audited, replayed, resumed and undone', async () => {
  const here = place({ 'notes.txt': 'second\r\n', 'shell.txt': 'made\n', 'out/length.txt': '21000' })
  for (const name of ['notes.txt', 'shell.txt']) fs.chmodSync(join(here.cwd, name), 0o644)
  const id = copyLog(here, 'v1')

  const calls = [{ tool: 'read', line: 1 }, { tool: 'edit', line: 3 }, { tool: 'bash', line: 4 }, { status: 'error' }]
  expect((await here.json(['audit', id])).programs).toMatchObject([{ status: 'ok', calls }, { status: 'interrupted' }])
  expect((await here.json(['replay', id])).programs).toMatchObject([{ status: 'same' }, { status: 'cut-off' }])
  expect(await here.json(['run', '--resume', id])).toMatchObject({ ok: true, value: 21000 })
  expect(here.read('out/last.txt')).toBe('last')
  await here.dsh(['undo'])
  await here.dsh(['undo'])
  expect(here.tree()).toEqual({ 'notes.txt': '100644 first\r\n' })
  const { agent, requests } = await open(here, { session: id, script: ['Yes.'] })
  await agent.followup('Still there?')
  expect(requests[0]?.messages.slice(0, 4).map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant'])
})

async function logWith(...texts: string[]) {
  const here = place()
  const sessions = (await open(here)).harness.service('sessions')
  const session = sessions.create()
  for (const text of texts) session.append('user/message', { text })
  session.close()
  const { id } = session.header
  const file = join(here.home, 'sessions', `${id}.jsonl`)
  return {
    here,
    sessions,
    id,
    file,
    edit: (change: (text: string) => string) => fs.writeFileSync(file, change(fs.readFileSync(file, 'utf8'))),
    texts: () => sessions.read(id).events.map(({ data }) => 'text' in data && data.text),
  }
}

test('any string comes back, a large one is stored once, and only the owner can read either', async () => {
  const odd = '\0\r\n\u2028\ud83d "\\ é😀'
  const given = [odd, odd.repeat(3000), odd.repeat(3000)]
  const { here, id, file, texts } = await logWith(...given)
  expect(texts()).toEqual(given)
  const folder = join(here.home, 'values', id)
  const stored = fs.readdirSync(folder).map((name) => join(folder, name))
  expect([file, ...stored].map((path) => fs.statSync(path).mode & 0o777)).toEqual([0o600, 0o600])
  for (const path of stored) fs.writeFileSync(path, '"altered"')
  expect(texts).toThrow('does not match its hash')
})

test.each([
  ['half a record is dropped', (text: string) => `${text}{"seq":2,"ti`],
  ['a whole record without a newline is kept', (text: string) => text.trimEnd()],
])('at the end, %s', async (_, change) => {
  const { sessions, id, edit, texts } = await logWith('a')
  edit(change)
  const session = sessions.open(id)
  session.append('user/message', { text: 'b' })
  session.close()
  expect(texts()).toEqual(['a', 'b'])
})

test.each([
  ['damaged at line 3', /^.*"b".*$/m, '\0\0\0'],
  ['damaged at line 3: it holds event 3', /^.*"b".*\n/m, ''],
  ['Upgrade to a newer dsh', '"version":1', '"version":2'],
])('a log that cannot be read is left alone, and can be deleted: %s', async (message, from, to) => {
  const { sessions, id, file, edit } = await logWith('a', 'b', 'c')
  edit((text) => text.replace(from, to))
  const bytes = fs.readFileSync(file)
  expect(() => sessions.open(id)).toThrow(message)
  expect(fs.readFileSync(file)).toEqual(bytes)
  sessions.remove(id)
  expect(fs.existsSync(file)).toBe(false)
})

test('the last event of a type is found, however far back it is', async () => {
  const { sessions, id } = await logWith('first', 'second')
  const session = sessions.open(id)
  for (let count = 0; count < 100; count++) session.append('program/output', { call: 1, text: 'é'.repeat(5000) })
  session.close()
  expect(sessions.last(id, 'user/message')).toMatchObject({ seq: 2, data: { text: 'second' } })
  expect(sessions.last(id, 'program/output')?.seq).toBe(102)
  expect(sessions.last(id, 'turn/start')).toBeUndefined()
})

test('a file is read backwards in whole lines, however long they are', () => {
  const file = join(place().cwd, 'lines')
  const property = fc.property(fc.string({ unit: fc.constantFrom('a', 'é', '\n'), size: 'medium' }), (text) => {
    fs.writeFileSync(file, text)
    const runs = Array.from(readBackwards(file, 4), String).reverse()
    expect(runs.join('')).toBe(text)
    expect(runs.slice(0, -1).filter((run) => !run.endsWith('\n'))).toEqual([])
  })
  fc.assert(property, { seed: 7 })
})

test('a session has one writer, and cannot be deleted under it', async () => {
  const { sessions, id } = await logWith('a')
  const writer = sessions.open(id)
  expect(() => sessions.open(id)).toThrow('in use by another dsh')
  expect(() => sessions.remove(id)).toThrow('in use by another dsh')
  writer.close()
  sessions.open(id).close()
})

test.runIf(process.platform === 'linux')('a lock does not pass to a later process with the same number', async () => {
  const { here, sessions } = await logWith('a')
  here.write(`../home/locks/${sessions.resolve()}.${process.pid}.1.stale`, '')
  expect(sessions.list()).toMatchObject([{ live: false }])
})

test('a lock is judged by the kernel, whatever process its name gives', async () => {
  const { here, sessions, id } = await logWith('a')
  const writer = sessions.open(id)
  const folder = join(here.home, 'locks')
  const [own] = fs.readdirSync(folder)
  // A process in another PID namespace has a number that means nothing here.
  const foreign = join(folder, `${id}.99999999.1.held-elsewhere`)
  fs.renameSync(join(folder, own), foreign)
  expect(sessions.list()).toMatchObject([{ live: true }])
  expect(() => sessions.open(id)).toThrow('in use by another dsh')
  writer.close()
  fs.renameSync(foreign, join(folder, own))
  expect(sessions.list()).toMatchObject([{ live: false }])
  sessions.open(id).close()
})

test('any damaged byte is reported by its line, except in the place and the id of the header', async () => {
  const { here, sessions, id, file } = await logWith('é', 'b')
  const bytes = fs.readFileSync(file)
  const editable = [here.cwd, id].map((text) => [bytes.indexOf(text), bytes.indexOf(text) + Buffer.byteLength(text)])
  for (let at = 0, line = 1; at < bytes.length; line += Number(bytes[at++] === 10)) {
    if (editable.some(([from, to]) => at >= from && at < to)) continue
    for (const byte of [bytes[at] ^ 1, 32]) {
      // A space in place of the last line ending loses nothing.
      if (byte === 32 && at === bytes.length - 1) continue
      fs.writeFileSync(file, Buffer.from(bytes).fill(byte, at, at + 1))
      expect(() => sessions.read(id), `byte ${at}`).toThrow(`damaged at line ${line}:`)
    }
  }
  fs.writeFileSync(file, bytes.toString().replace(here.cwd, '/moved').replaceAll('\n', '\r\n'))
  const { header, events } = sessions.read(id)
  expect([header.cwd, Object.keys(events[1])]).toEqual(['/moved', ['seq', 'time', 'type', 'data']])
})

test('a log without checksums is checked for what cannot be, and may hold the events of plugins', async () => {
  const here = place()
  const dsh = await open(here)
  await dsh.run(`await tools.write({ file_path: 'a', content: '' })`)
  dsh.agent.session.flush()
  const file = join(here.home, 'sessions', `${dsh.id}.jsonl`)
  const log = withoutSums(fs.readFileSync(file, 'utf8'))
  const readWith = (from, to) => () => {
    fs.writeFileSync(file, log.replace(from, to))
    return dsh.harness.service('sessions').read(dsh.id)
  }
  expect(readWith('program/start', 'program/stast')).toThrow(/line \d+: its type is one letter away/)
  expect(readWith('program/start', 'gone')).toThrow('a program that never started')
  expect(readWith('tool/call', 'gone')).toThrow('a call that was never made')
  expect(readWith('program/end', 'plugin/note')().events).toContainEqual(
    expect.objectContaining({ type: 'plugin/note' }),
  )
})
