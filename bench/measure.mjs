// What the benchmarks share: scratch folders, the built command, medians and tables.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'

export const cli = join(import.meta.dirname, '../dist/cli.js')

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]
export const figure = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 })

/** An empty workspace and home, which are gone when the process exits. */
export function scratch() {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-bench-')))
  process.on('exit', () => rmSync(top, { recursive: true, force: true }))
  const [cwd, home] = [join(top, 'work'), join(top, 'home')]
  mkdirSync(cwd)
  return { cwd, home, env: { PATH: process.env.PATH, HOME: top, DSH_HOME: home, DEEPSEEK_API_KEY: 'made-up-key' } }
}

export async function timed(work) {
  const started = performance.now()
  const value = await work()
  return { ms: performance.now() - started, value }
}

/** Runs Node to its end, and gives what it printed. Throws if it fails. */
export async function node({ cwd, env }, args, input) {
  const child = spawn(process.execPath, args, { cwd, env, stdio: [input === undefined ? 'ignore' : 'pipe'] })
  child.stdin?.end(input)
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')])
  if (status !== 0) throw new Error(`node ${args.join(' ')} failed: ${stderr}${stdout.slice(0, 500)}`)
  return stdout
}

/** The value of a program. Throws if it failed. */
export async function resultOf(dsh, code) {
  const { ok, value, error } = await dsh.run(code)
  if (!ok) throw new Error(error.message)
  return value
}

export const verdict = (value, most) => (value <= most ? 'met' : 'MISSED')

/** Prints Markdown. The first row is the heading. */
export function table(rows) {
  const widths = rows[0].map((_, at) => Math.max(...rows.map((row) => String(row[at]).length)))
  const line = (row) => `| ${row.map((cell, at) => String(cell).padEnd(widths[at])).join(' | ')} |`
  console.log([rows[0], widths.map((width) => '-'.repeat(width)), ...rows.slice(1)].map(line).join('\n'))
}
