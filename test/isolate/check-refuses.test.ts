import { afterAll, describe, expect, test } from 'vitest'
import { Checker } from '../../isolate/check/index.ts'
import { prelude, sdk } from './check-sdk.ts'

const checker = new Checker({ limitMs: 50_000 })
afterAll(() => checker.dispose())
const check = (code: string, declarations = sdk) => checker.check(code, declarations, new AbortController().signal)

/** The mistake is on the last line of a program, or on the line marked `// here`. */
const groups: Record<string, [code: string, says: string][]> = {
  names: [
    ['const fs = require("fs")', '`tools`'],
    ['process.cwd()', 'tools.bash'],
    ['typeof process.env', 'tools.bash'],
    ['try { await fetch("a") } catch {}', '`tools`'],
    ['Buffer.from("a")', 'TextEncoder'],
    ['fs.readFileSync("a")', 'tools.read'],
    ['return { matchs }', 'Did you mean matches?'],
    ['await grep({ pattern: "a" })', 'Did you mean tools.grep?'],
    ['try { const inner = 1 } catch {}\nreturn inner', 'another block'],
    ['return args.a', '`args` is not defined'],
    ['if (typeof process === "undefined") process.exit()', '`process` is not defined'],
    ['const DRY = true\nif (!DRY) nope()', '`nope` is not defined'],
  ],
  members: [
    ['await tools.readFile({ file_path: "a" })', 'Did you mean read?'],
    ['await tools.hub.list_issues()', 'Did you mean list-issues?'],
    ['await tools.search({ query: "a" })', 'Did you mean hub.search?'],
    ['await tools.hub({})', 'not a function'],
    ['const { remove } = tools // here\nawait remove({})', 'There is no tool'],
    ['if (sh.code === 0) return 1', 'Did you mean exitCode?'],
    ['return { code: sh.code }', 'no field `code`'],
    ['const out = {}\nout.code = sh.code', 'no field `code`'],
    ['return matches.map((m) => ({ ...m, file: m.file }))', 'no field `file`'],
    ['return matches[0]?.file', 'no field `file`'],
    ['return r?.text.trim()', 'no field `text`'],
    ['return sh.stdout ? "ok" : sh.error', 'no field `error`'],
    ['async function main() {\n  return sh.output // here\n}', 'no field `output`'],
    ['return r["text"]', 'no field `text`'],
    ['for (const { file } of matches) console.log(file)', 'no field `file`'],
    ['matches.map(({ lineNumber }) => lineNumber)', 'Did you mean line?'],
    ['const { matches: [{ file }] } = await tools.grep({ pattern: "a" }) // here\nreturn file', 'no field `file`'],
    ['let text;\n({ text } = r) // here\nreturn text', 'no field `text`'],
    ['const t = r.text // here\nif (sh.timedOut) return\nreturn t.length', 'no field `text`'],
    ['if (sh.exitCode !== 0) return sh.error', 'no field `error`'],
    ['if (r.error) return\nreturn r.text', 'no field `text`'],
    ['return sh.timedOut && sh.signal', 'no field `signal`'],
    ['return r.text.trim() ?? ""', 'no field `text`'],
    ['return r\n  .content\n  .lines', 'is a string'],
    ['return r.split("\\n")', 'not an array or a string'],
    ['for (let i = 0; i < 3; i++) console.log(r[i])', 'not an array'],
    ['return paths.map((p) => p.name)', 'is a string'],
    ['return matches.path', 'is an array'],
    ['const data = JSON.parse(r.content)\ndata.text = 1\ndata.list.push(1)\nreturn r.text', 'no field `text`'],
    ['return paths.length()', 'not a function'],
    ['return r.content()', 'not a function'],
    ['const v: { text: string } = r\nreturn v.text', 'no field `text`'],
    ['return (r as unknown as { text: string }).text', 'no field `text`'],
    ['return matches.map((m: { file: string }) => m.file)', 'no field `file`'],
    ['let v\ntry { v = await tools.read({ file_path: "a" }) } catch { return }\nreturn v.text', 'no field `text`'],
    ['let v: Result = r\nv = await tools.read({ file_path: "b" })\nreturn v.text', 'no field `text`'],
    [
      'const all = []\nfor (const file_path of paths) all.push(await tools.read({ file_path }))\nall.map((f) => f.text)',
      'no field',
    ],
    ['const load = async (file_path: string) => tools.read({ file_path })\nreturn (await load("a")).text', 'no field'],
    ['const v = await tools.read({ file_path: "a" }).catch(() => null)\nif (v) return v.text', 'no field `text`'],
    ['const lines = r.content.split("\\n")\nlines[0] = ""\nlines.push("")\nreturn r.text', 'no field `text`'],
    ['matches.reduce((by, m) => { (by[m.file] ??= []).push(m); return by }, {})', 'no field `file`'],
    ['tools.read({ file_path: "é😀" }).then((f) => f.text)', 'no field `text`'],
    ['return (await tools.hub["list-issues"]())[0].user.name', 'no field `name`'],
    ['return (await tools.hub.select({ where: { all: [] } })).children[0].children[0].title', 'no field `title`'],
  ],
  'forgotten await': [
    ['return tools.read({ file_path: "a" }).content', 'Add `await`'],
    ['return await tools.read({ file_path: "a" }).content', 'Add `await`'],
    ['const v = tools.bash({ command: "a" })\nif (v.exitCode) return', 'Add `await`'],
    ['return tools.hub.search({ query: "a" }).items ?? []', 'Add `await`'],
    [
      'const all = await paths.map(async (file_path) => tools.read({ file_path }))\nall.map((f) => f.content)',
      'Promise.all',
    ],
    ['async function count() { return paths }\nreturn count().length', 'Add `await`'],
    ['for (const p of tools.hub["list-issues"]()) {}', 'Add `await`'],
    ['const [a] = Promise.all([tools.read({ file_path: "a" })])', 'Add `await`'],
    ['return `${tools.hub.push({ branch: "a" })}`', 'Add `await`'],
    ['return JSON.stringify(paths.map((file_path) => tools.read({ file_path })))', 'Promise.all'],
    ['return { ...tools.read({ file_path: "a" }) }', 'Add `await`'],
    ['return paths.filter(async (file_path) => (await tools.read({ file_path })).content)', 'does not await'],
    ['const exists = async () => true\nif (!exists()) return', 'always truthy'],
    ['await tools.write({ file_path: "a", content: tools.hub.push({ branch: "a" }) })', 'Add `await`'],
  ],
  arguments: [
    ['await tools.read({\n  path: "a", // here\n})', 'Did you mean file_path?'],
    ['await tools.read({ // here\n  limit: 1,\n})', 'Missing argument `file_path`'],
    ['await tools.read({\n  file_path: "a",\n  limit: "1", // here\n})', 'must be a number'],
    ['await tools.read()', 'Missing argument `file_path`'],
    ['await tools.read({ file_path: undefined })', 'Missing argument `file_path`'],
    ['await tools.read("a")', 'must be an object'],
    ['await tools.read({ file_path: "a" }, { limit: 1 })', 'one object'],
    ['await tools.read({ file_path: "a", limit: null })', 'not null'],
    ['await tools.read({ file_path: matches[0] })', 'Use a field of it: path'],
    ['await tools.read({ file_path: paths })', 'not an array'],
    ['await tools.read({ path: "a" } as Options)', 'Unknown argument `path`'],
    ['await tools.read({ ...JSON.parse("{}"), lines: 1 })', 'Unknown argument `lines`'],
    ['const f = (path) => tools.read({ path })', 'Unknown argument `path`'],
    ['const a = { file_path: "a", limt: 1 } // here\nawait tools.read(a)', 'Did you mean limit?'],
    ['for (const e of [{ file_path: "a", text: "" }]) await tools.write(e)', 'Unknown argument `text`'],
    ['await Promise.all(paths.map(tools.read))', 'must be an object'],
    ['const { bash } = tools\nawait bash({ cmd: "a" })', 'Unknown argument `cmd`'],
    ['await tools.write({ file_path: "a", content: r })', 'must be a string, not an object'],
    ['await tools.write({ file_path: "a", content: { a: 1 } })', 'must be a string, not an object'],
    ['await tools.write({ file_path: "a", content: paths.length })', 'not a number'],
    ['await tools.grep({ pattern: new RegExp("a") })', '.source'],
    ['await tools.bash({ command: "a", escalate: { reason: "b", paths: [1] } })', '`escalate.paths[0]`'],
    ['await tools.hub["list-issues"]({ state: "opened" })', 'Did you mean open?'],
    ['await tools.hub["list-issues"]({ labels: \'["a"]\' })', 'must be an array'],
    ['await tools.hub.search({ q: "a" })', 'Missing argument `query`'],
    ['await tools.hub.profile({ id: 1, ful: true })', 'Did you mean full?'],
    ['await tools.hub.select({ where: { all: [{ feld: "a" }] } })', 'Did you mean field?'],
    [
      'const out = ["a"]\npaths.forEach((p) => out.push(p))\nawait tools.write({ file_path: "a", content: out })',
      'not an array',
    ],
    ['const out = {}\nout.a = 1\nawait tools.write({ file_path: "a", content: out })', 'not an object'],
    ['await tools.both({ b: 1 })', 'Unknown argument `b`'],
    ['await tools.both.inner({ b: "1", c: 2 })', 'must be a number, not a string'],
    ['const content = paths.map((p) => p)\nawait tools.write({ file_path: "a", content })', 'not an array'],
    ['const content = r\nawait tools.write({\n  file_path: "a",\n  content, // here\n})', 'not an object'],
    [
      'const n = {}\nmatches.forEach((m) => { m.seen = n.read = true })\nawait tools.read({ path: "a" })',
      'Unknown argument',
    ],
    ['await tools.hub.ping({ a: 1 })', 'Unknown argument `a`'],
    ['await tools.hub.push({ brunch: "a" })', 'Did you mean branch?'],
  ],
  'whole results': [
    ['return "out: " + sh', 'Use a field of it'],
    ['let text = ""\ntext += r', 'Use a field of it'],
    ['return sh > 0', 'not a string or a number'],
    ['if (sh === 0) return', 'not a string or a number'],
    ['return JSON.parse(r)', 'already an object'],
    ['return JSON.parse(r as string)', 'already an object'],
    ['return parseInt(sh)', 'Use a field of it'],
    ['return /a/.test(r)', 'Use a field of it'],
    ['return "abc".includes(r)', 'Use a field of it'],
    ['return r.toString()', 'Use a field of it'],
    ['return matches.join("\\n")', 'Use a field of each'],
    ['for (const p of await tools.glob({ pattern: "*" })) {}', 'not an array'],
    ['const [first] = await tools.glob({ pattern: "*" })', 'not an array'],
    ['return `${await tools.both.inner({ b: 1 })}`', 'not a string'],
    ['return [...r]', 'not an array'],
    ['return new Set(r)', 'not an array'],
  ],
}

describe.each(Object.entries(groups))('%s', (_group, programs) => {
  test.each(programs)('%j', async (program, says) => {
    const lines = (prelude + program).split('\n')
    const line = lines.findIndex((text) => text.endsWith('// here')) + 1 || lines.length
    expect(await check(prelude + program)).toEqual({ kind: 'type', line, message: expect.stringContaining(says) })
  })
})

test('all mistakes are reported at once, with each signature once', async () => {
  const code = [
    '```ts',
    'import fs from "fs"',
    'const a = await tools.glob({ patern: "*" })',
    'const b = await tools.glob({ pattern: 1 })',
    'return [a.files, fs.readFileSync(nope)]',
    '```',
  ].join('\r\n')
  expect((await check(code))?.message).toMatchInlineSnapshot(`
    "Line 2: A program cannot import modules. The global \`tools\` is already there: use it for files, commands and all else outside the program.
      2 | import fs from "fs"
    Line 3: Unknown argument \`patern\`. Did you mean pattern?
      3 | const a = await tools.glob({ patern: "*" })
    Line 4: \`pattern\` must be a string, not a number.
      4 | const b = await tools.glob({ pattern: 1 })
    Line 5: \`nope\` is not defined. Of an earlier program, only the top-level variables last.
    Line 5: \`a\` has no field \`files\`. It has: paths.
      5 | return [a.files, fs.readFileSync(nope)]

    tools.glob(args: { pattern: string; path?: string; }): Promise<{ paths: string[]; }>"
  `)
})

test('a report is bounded', async () => {
  const error = await check(`await tools.read({ ${'x'.repeat(2000)}: 1 })\n`.repeat(200))
  expect(error?.message).toContain('And 375 more.')
  expect(error?.message.length).toBeLessThan(20_000)
})

test('the arguments of a saved program are checked', async () => {
  const declarations = `${sdk}declare const args: { name: string }`
  expect(await check('return args.name.length', declarations)).toBeUndefined()
  expect((await check('return args.nam', declarations))?.message).toContain('Did you mean name?')
})
