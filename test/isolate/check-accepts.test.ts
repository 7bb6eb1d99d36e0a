import { readFileSync } from 'node:fs'
import { afterAll, describe, expect, test } from 'vitest'
import { Checker } from '../../isolate/check/index.ts'
import { prelude, sdk } from './check-sdk.ts'

const checker = new Checker({ limitMs: 50_000 })
afterAll(() => checker.dispose())

/** A checker that gives up also refuses nothing, so a known mistake goes first, and must be the only one found. */
async function expectAccepted(code: string): Promise<void> {
  const error = await checker.check(`tools.canary();${prelude}${code}`, sdk, new AbortController().signal)
  expect(error?.message.match(/^Line.*/gm)).toEqual([expect.stringContaining('tools.canary')])
}

const groups: Record<string, string[]> = {
  names: [
    'const a: Missing<Type> = 1 as Other; function f<T extends Nope>(x: T): Gone { return x }',
    'if (typeof require !== "undefined") require("fs")',
    'const hasBuffer = typeof Buffer === "function"; return hasBuffer ? Buffer.from("a") : btoa("a")',
    'if (typeof process === "undefined") return; process.exit()',
    'return globalThis.process && process.cwd()',
    'total = 0; for (p of paths) total += p.length; return total',
    'globalThis.shared = 1; return shared',
    '{ function inner() {} var v = 1 } inner(v)',
    'outer: for (const a of paths) { continue outer }',
    'class A { #p = 1; static s = 2; m() { return this.#p + A.s + arguments.length } }',
    'enum E { A, B = A } return E.B',
    'try {} catch ({ message }) { return message }',
    'const process = (x) => x, fetch = process; return fetch(1)',
    'return [Intl.NumberFormat, new URL("a:b").host, Object.groupBy(matches, (m) => m.path), store.get("a").b.c]',
  ],
  probes: [
    'if (r.error) throw r.error',
    'if (r.error) throw new Error(r.error.message + r.details)',
    'if (sh.error || sh.exitCode !== 0) throw new Error(sh.error)',
    'return [r.text ?? 1, r.text || 1, r.meta?.size, typeof r.text, !r.text, r.text == null, r.text !== undefined]',
    'return r.content ?? r.text.trim()',
    'return r.content ? r.content.trim() : r.text.trim()',
    'return r.content || r.text.trim()',
    'return [r?.error, r?.meta?.size, r === false]',
    'const failed = "error" in sh; if (failed) return sh.error',
    'switch (typeof r) { case "string": return JSON.parse(r); default: return r.content }',
    'const text = typeof r === "object" ? JSON.stringify(r) : String(r); return text',
    'const list = Array.isArray(paths) ? paths : paths.files; return list.length',
    'const out = sh.output ?? sh.stdout; return out.trim()',
    'return sh.code !== undefined ? sh.code : sh.exitCode',
    'return (sh.exitCode ?? sh.code) === 0',
    'const { stdout, output } = sh; return (stdout || output || "").trim()',
    'return matches.map((m) => `${m.path ?? m.file}:${m.line ?? m.lineNumber}`)',
    'if (r && r.error) return { failed: r.error, why: r.reason }',
    'if (r.truncated) console.log("cut at", r.limit)',
    'return r.error && r.error.message',
    'return "text" in r ? r.text : r.content',
    'return Object.hasOwn(r, "text") ? r.text : r.hasOwnProperty("body") ? r.body : 0',
    'return Array.isArray(r.lines) ? r.lines.length : 0',
    'return Array.isArray(r) ? r.map((x) => x) : [...(Array.isArray(sh) ? sh : [])]',
    'return typeof r === "string" ? JSON.parse(r) : JSON.parse(r.content)',
    'if (typeof r.content === "string") return r.content; return r.data.text',
    'if (r.content !== undefined) return r.content; return `${r}`',
    'if (!r.lines) return []; return r.lines.map((l) => l)',
    'for (const m of matches) { if (!m.column) continue; console.log(m.column + 1) }',
    'const e = r.error; if (e) throw e',
    'const { error, content } = r; if (error) return error.message; return content',
    'const { text = "", ...rest } = r; return [text, rest]',
    'const { extra, ...rest } = r; return rest',
    'let text = r.text; if (!text) text = r.content; return text.length',
    'let text = r.text; text ??= r.content; return text.length',
    'return matches.filter((m) => m.binary).length + matches.filter((m) => { return !m.binary }).length',
    'return [sh.stdout, sh.output].filter(Boolean).join("")',
    'if (r.items?.length > 0) return r.items[0]',
    'if (tools.remove) await tools.remove({ path: r })',
    'await tools.remove?.({ path: r.name })',
    'if (typeof tools.list === "function") return tools.list(); return 1',
    'return (tools.readFile ?? tools.read)({ file_path: "a" })',
    'const g = await tools.glob({ pattern: "*" }); for (const p of g.paths ?? g) console.log(p)',
    'return `${sh.stdout || sh}`',
  ],
  'values that change': [
    'r.size = 1; return r.size + 1',
    'for (const m of matches) m.score = 1; return matches.map((m) => m.score)',
    'r.content = JSON.parse(r.content); return r.content.name',
    'for (const k of ["a"]) r[k] = 1; return r.a',
    'matches.forEach((m) => Object.assign(m, JSON.parse(m.text))); return matches[0].level',
    'function tag(o, k) { o[k] = 1 } tag(r, "seen"); return r.seen',
    'const tag = (m) => { m.seen = true }; matches.forEach(tag); return matches[0].seen + 1',
    'let v = r; v = v.content; return v.split("\\n")',
    'let v = r; const parse = () => { v = JSON.parse(v.content) }; parse(); return v.name',
    'let v = 1; v = "a"; await tools.read({ file_path: v })',
    'let v = null; paths.forEach((p) => { v = p }); await tools.read({ file_path: v })',
    'let v = 0; v += "a"; await tools.read({ file_path: v })',
    'var v = 1; var v = "a"; await tools.read({ file_path: v })',
    'const all = [r]; all.push({ name: 1 }); return all[1].name',
    'const all = []; all.push(r); paths.forEach((name) => all.push({ name })); return all[1].name',
    'matches.push({ note: 1 }); return matches.at(-1).note',
    'return matches.concat([{ note: 1 }]).map((m) => m.note)',
    'const seen = new Map([["a", r]]); seen.set("b", sh); return seen.get("b").stdout',
    'const state = { last: r }; state.last = sh; return state.last.stdout',
    'const a = { file_path: "a", junk: 1 }; delete a.junk; await tools.read(a)',
    'const a = {}; const b = a; b.pattern = "x"; await tools.grep(a)',
    'const a = {}; const fill = (o) => { o.pattern = "x" }; fill(a); await tools.grep({ ...a })',
    'const jobs = [{}]; for (const j of jobs) j.pattern = "x"; for (const j of jobs) await tools.grep(j)',
    'const best = matches.reduce((a, m) => ({ n: (a.n | 0) + m.line })); return best.n',
    'await tools.write({ file_path: "a", content: matches.reduce((a, m) => a + m.text, []) })',
    'const rich = { ...r, size: 1 }; const v = sh.timedOut ? r : rich; return v.size',
    'const both = [await tools.read_output({ id: "a" }), r]; return both[1].totalLines',
    'Array.prototype.last = function () { return this.at(-1) }; return paths.last()',
    'const labels = [1]; labels[0] = "a"; await tools.hub["list-issues"]({ labels })',
    'const where = {}; where.field = "a"; await tools.hub.select({ where })',
    'const copy = structuredClone(r); copy.text = 1; return copy.text',
    'const all = []; for (const p of paths) try { all.push(r) } catch (e) { all.push({ error: e }) } return all[0].error',
    'matches.forEach((m, i) => { matches[i] = m.text }); return matches.join("")',
    'const g = globalThis; g.mine = 1; return mine',
    'class Box { items = ["a"]; add(v) { this.items.push(v) } go() { return tools.read({ file_path: "a", limit: this.items[1] }) } }',
    'let best = { line: 0 }; for (const m of matches) if (m.line > best.line) best = m; return best.path',
    'let [a, b] = [r, sh]; [a, b] = [b, a]; return a.stdout',
    'let page = await tools.hub["list-issues"](); while (page.length) page = JSON.parse("[]"); return page.next',
    'const by = Object.groupBy(matches, (m) => m.path); for (const k in by) by[k] = by[k].length; return `${by.a}`',
    'for (let m of matches) { m = m.text; console.log(m.trim()) }',
    'tools.mine = () => 1; return tools.mine()',
  ],
  'loose types': [
    'const v: any = r; return [v.text, (r as any).text, (<any>r).text, (r as Record<string, any>).text]',
    'type Loose = any; const v: Loose = r; return v.text',
    'const { text }: any = r; return matches.map((m: any) => m.file + text)',
    'await (tools as any).anything()',
    'const n: number = JSON.parse("1"); await tools.read({ file_path: n })',
    'const v = JSON.parse("{}") as typeof r; return v.name',
    'const f = (m: (typeof matches)[0]) => m.name; return f(JSON.parse("{}"))',
    'function f(p = 1, { q = 2 } = {}) { return tools.write({ file_path: p, content: q }) } f("a", { q: "b" })',
    'async function f(): Promise<any> { return r } return (await f()).text',
    'try {} catch (e) { await tools.write({ file_path: "a", content: e ?? "" }) }',
    'const v = await tools.hub.search({ query: "a", more: 1 }); return `${v}` + v.a.b',
    'return (await tools.hub.profile({ id: 1, full: true })).anything',
    'const v = await tools.hub.ping(); for (const x of v) console.log(x.a, `${v}`)',
    'const own = { a: 1 }; return [own.b, "a".nope, r[paths[0]]]',
    'const found = r.content.match(/(?<a>.)/); return [found.index, found.groups.a, found[1].length]',
    'return (await Promise.allSettled([tools.read({ file_path: "a" })])).map((s) => s.value.content)',
  ],
  arguments: [
    'let state = "open"; await tools.hub["list-issues"]({ state, page: null, labels: [] })',
    'await tools.hub["list-issues"](); await tools.hub.ping({}); await tools.hub.ping(undefined)',
    'await tools.read({ file_path: paths.find((p) => p), limit: undefined, junk: undefined, offset: sh.exitCode })',
    'await tools.read({ file_path: sh.timedOut ? 1 : "a" })',
    'await tools.read({ ...JSON.parse("{}") }); await tools.read({ [paths[0]]: "a" })',
    'await tools.read({ file_path: 1, ...JSON.parse("{}") })',
    'await tools.grep({ pattern: "a", ...(sh.timedOut && { path: "b" }), ...(r.path ? { include: "c" } : {}) })',
    'const base = { file_path: "a" }; await tools.write({ ...base, content: "" })',
    'const make = () => ({ ...Object.fromEntries([["pattern", "a"]]), path: "b" }); await tools.grep(make())',
    'await Promise.all(paths.map((file_path) => ({ file_path })).map(tools.read))',
    'await tools.read(...[{ file_path: "a" }])',
    'await tools.hub.select({ where: { all: [{ field: "a", equals: 1 }, { all: [] }] }, env: { A: "b" } })',
    'const { read } = tools; await read({ file_path: "a" } as const); await tools[paths[0]]({ a: 1 })',
    'await tools.both({ a: 1 }); await tools.both.inner({ b: 1, c: 2 })',
    'await tools.read.call(null, { file_path: "a" })',
  ],
  'results and promises': [
    'console.log(r, tools.read({ file_path: "a" })); return `${paths} ${JSON.stringify(r)} ${matches.length}`',
    'return { ...r, keys: Object.keys(r), all: paths.map((file_path) => tools.read({ file_path })) }',
    'const p = tools.read({ file_path: "a" }); p.catch(() => {}); return (await p).content',
    'for await (const f of paths.map((file_path) => tools.read({ file_path }))) console.log(f.content)',
    'const cache = {}; let p; if (!p) p = tools.read({ file_path: "a" }); return cache.a === r',
    'const pending = (p) => (p ? tools.read({ file_path: p }) : undefined); if (pending("a")) return',
    'const tag = (s, v) => v.path; return tag`${r}`',
    'return (await tools.hub.push({ branch: "a" })).trim() + (await tools.hub.select({ where: { all: [] } })).children[0].name',
    'return matches.includes(matches[0]) && new Set(matches).has(matches[0]) && paths.toSorted().at(-1)[0]',
  ],
}

describe.each(Object.entries(groups))('%s', (_group, programs) => {
  test.each(programs)('%s', expectAccepted)
})

interface Case {
  name: string
  code: string
  expect: { error?: { kind: string | string[]; line?: number } }
}

describe.each(['tasks', 'mistakes', 'check-edges', 'shapes', 'limits', 'files'])('%s.json', (file) => {
  const cases: Case[] = JSON.parse(readFileSync(new URL(`../fixtures/cases/${file}.json`, import.meta.url), 'utf8'))
  test.each(cases)('$name', async ({ code, expect: { error } }) => {
    const kinds = [error?.kind].flat().filter((kind) => kind === 'type' || kind === 'syntax')
    const found = await checker.check(code, sdk, new AbortController().signal)
    expect(found).toEqual(
      kinds.length ? { kind: expect.toBeOneOf(kinds), line: error?.line, message: expect.any(String) } : undefined,
    )
  })
})
