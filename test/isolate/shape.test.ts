import vm from 'node:vm'
import { transformSync } from 'esbuild'
import { describe, expect, test } from 'vitest'
import { type Shaped, shapeProgram } from '../../isolate/shape/index.ts'

function shaped(code: string): Shaped {
  const result = shapeProgram(code)
  if ('error' in result) throw new Error(result.error.message)
  return result
}

function refusal(code: string) {
  const result = shapeProgram(code)
  if (!('error' in result)) throw new Error(`Accepted as ${result.source}`)
  return result.error
}

async function run(code: string) {
  let ticks = 0
  const logs: unknown[] = []
  const tools = { tick: async () => ++ticks }
  const console = { log: (value: unknown) => void logs.push(value) }
  const compiled = transformSync(shaped(code).source, { loader: 'ts' }).code
  const value = await vm.runInNewContext(compiled, { tools, console, store: {} })()
  return { value, ticks, logs }
}

const body = '{ await tools.tick(); return 7 }'
const main = `async function main() ${body}`

describe('runs once and gives its value', () => {
  test.each([
    'await tools.tick(); return 7 // done',
    'const n = await tools.tick(); n + 6',
    'const n = await tools.tick()\nn + 6; // done\n;',
    'const n = await tools.tick()\nn + 6\ninterface Later {}',
    '```ts\nawait tools.tick()\nreturn 7\n```',
    '\n```\r\nawait tools.tick()\r\nreturn 7\r\n```\r\n',
    '````typescript\nawait tools.tick(); return "```".length + 4\n````',
    '```await tools.tick(); return 7```',
    '```js\nawait tools.tick(); 7',
    '\uFEFF#!/usr/bin/env node\nawait tools.tick(); 7',
    `async () => ${body}`,
    `async () => ${body};`,
    `(async () => ${body})`,
    `async function () ${body};`,
    `async function anyName() ${body}`,
    `type A = 1\nconst anyName = async () => ${body}`,
    `async (tools) => ${body}`,
    `async function main({ tools }) ${body}`,
    `(async () => ${body})()`,
    `(async function () ${body})();`,
    `void (async () => ${body})()`,
    `export default async () => ${body}`,
    `export default (async () => ${body});`,
    `export default async function () { await tools.tick(); return seven }\nconst seven = 7`,
    `export default async function go() ${body}`,
    `export default async function go() ${body}\ngo()`,
    `${main}\nexport default main`,
    `${main}\nexport default main()`,
    `${main}\nexport default await main();`,
    `${main}\nexport { main }`,
    `export ${main}`,
    main,
    `${main} main();`,
    `${main}\nmain`,
    `${main}\nawait main()`,
    `${main}\nreturn main()`,
    `${main}\nvoid main()`,
    `${main}\nmain().catch(console.log)`,
    `main()\n${main}`,
    `const o = { main: 1 }\n${main}\no.main`,
    `${main}\nfunction other(main) { return main }`,
    `${main}\nfunction other() { const main = 1; return main }`,
    `const main = async () => ${body}\nconst other = 1`,
    `async function main(n = 1) { return n ? main(0) : (await tools.tick()) + 6 }\nconst other = 1`,
    `${main}\nreturn 7`,
    'export const a = 3\nexport function b() { return 3 }\nexport type C = 1\na + b() + await tools.tick()',
    'import type { A } from "a"\nimport { type B } from "b"\nawait tools.tick(); 7\nexport {}',
    'declare const tools: any\nawait tools.tick(); 7',
    'const main = await tools.tick(); main + 6',
    'enum E { A = 7 }\nawait tools.tick()\nconst f = <T,>(a: T): T => a; f(E.A) as number',
    'sloppy = 6; sloppy + await tools.tick()',
    'let a = 6 // six\ra += await tools.tick()\u2028a',
  ])('%j', async (code) => {
    expect(await run(code)).toMatchObject({ value: 7, ticks: 1 })
    expect(shaped(code).mistakes).toEqual([])
  })
})

test.each([
  ['', undefined],
  ['// nothing', undefined],
  ['"text"', 'text'],
  ['"use strict"', undefined],
  ['{ a: 1, b: 2 }', { a: 1, b: 2 }],
  ['const a = 1, b = 2;\n{ a, b }', { a: 1, b: 2 }],
  ['export default { a: 1 }', { a: 1 }],
  ['function a() { return 1 }\nfunction b() { return 2 }', undefined],
  ['return ["a\u2028b", `c\u2029d\re`, "f\\\rg", "\\\\\u2028"]', ['a\u2028b', 'c\u2029d\ne', 'fg', '\\\u2028']],
])('the value of %j', async (code, value) => {
  expect((await run(code)).value).toEqual(value)
})

test('a main whose value is logged is not run again', async () => {
  expect(await run(`${main}\nconsole.log(await main())`)).toEqual({ value: undefined, ticks: 1, logs: [7] })
})

test.each([
  '```ts\ninterface A {\n  a: 1\n}\nHERE\n```',
  '\uFEFFconst a = 1\r\n\r\nHERE\r\n',
  'const a = "\u2028" /* \u2029 */\rconst b = `\r`\nHERE',
  'import {\n  a,\n} from "a"\nexport\ndefault\nasync () => {\nHERE }',
  'await import(\n"a")\nHERE',
])('keeps the lines of %j', (code) => {
  const lineOfMark = (lines: string[]): number => lines.findIndex((line) => line.includes('HERE'))
  expect(lineOfMark(shaped(code).source.split(/\r\n|[\n\r\u2028\u2029]/))).toBe(lineOfMark(code.split('\n')))
})

test.each([
  'import fs from "node:fs"',
  'import "a"',
  'import fs = require("fs")',
  'export * from "a"',
  'export { a } from "a"',
  'const f = async () => (await import("fs")).readFileSync',
  'console.log(import.meta.url)',
])('%s is a mistake that points to tools', (statement) => {
  const { mistakes, source } = shaped(`const a = 1\n${statement}\nreturn a`)
  expect(mistakes).toEqual([{ line: 2, message: expect.stringContaining('`tools`') }])
  expect(source).not.toMatch(/import|export/)
})

test('text that only mentions an import is no mistake', () => {
  expect(shaped('// import a from "a"\nreturn [`import("b")`, /import c/, { import: 1 }.import]').mistakes).toEqual([])
})

test('a syntax error gives the line, the column and the text', () => {
  expect(refusal('```ts\r\nconst a = 1\r\nconst b = ;\r\n```')).toEqual({
    kind: 'syntax',
    line: 3,
    message: 'Unexpected token at line 3, column 11.\n  3 | const b = ;',
  })
})

test.each([
  ['const a = `Use `make` here`', 1],
  ['const a = `# Title\n```sh\nmake all\n```\n`', 2],
  ['const a = 1\nconst b = `open', 2],
])('a stray backtick in %j gets a hint', (code, line) => {
  expect(refusal(code)).toMatchObject({ line, message: expect.stringContaining('escape each backtick') })
})

test('a program cannot close its own wrapper', () => {
  expect(refusal('}); (async () => {').kind).toBe('syntax')
})

test('nesting too deep for the parser is a syntax error', () => {
  expect(refusal('['.repeat(100_000)).message).toContain('nested too deeply')
})

test('a program is parsed once', () => {
  expect(shapeProgram('return 1')).toBe(shapeProgram('return 1'))
})
