// Reading and writing for set-ups and checks.
import assert from 'node:assert/strict'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import Papa from 'papaparse'

export const read = (path) => readFileSync(path, 'utf8')
export const readJson = (path) => JSON.parse(read(path))
export const readLines = (path) => read(path).split(/\r?\n/).filter(Boolean)
export const readJsonLines = (path) => readLines(path).map((line) => JSON.parse(line))
export const readCsv = (path) => Papa.parse(read(path), { header: true, skipEmptyLines: true }).data
export const csvOf = (rows, newline = '\n') => Papa.unparse(rows, { newline }) + newline
export const jsonLinesOf = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('')

export function write(path, text) {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, text)
}

/** Names the first difference, since a comparison of whole files would take long and say too much. */
export function assertRows(actual, expected) {
  assert.ok(expected.length > 0, 'The task expects nothing, so its data is wrong.')
  assert.equal(actual.length, expected.length, `There are ${actual.length} rows, not ${expected.length}.`)
  for (const [index, row] of expected.entries()) assert.deepEqual(actual[index], row)
}

/** Each fact must stand in the answer as a whole word. Separators of thousands are ignored. */
export function assertAnswerHas(...facts) {
  const answer = read(process.env.DSH_ANSWER_FILE).replace(/(?<=\d),(?=\d{3}\b)/g, '')
  for (const fact of facts) assert.match(answer, new RegExp(`(?<!\\w)(${fact})(?!\\w)`, 'i'))
}
