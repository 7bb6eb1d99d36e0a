import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { displayPath } from '../../../base/paths.ts'
import { DshError } from '../../../kernel/index.ts'
import { environmentOf } from '../../../presets/configure.ts'
import { plain } from '../../render/plain.ts'
import { print, warn } from '../../render/style.ts'
import { setUpTools } from '../editor-files.ts'
import type { Flags } from './shared.ts'

const toolTemplate = (name: string): string => `import { defineTool, z } from 'dsh-code'

export default defineTool({
  name: '${name}',
  description: 'Count the words in a text.',
  input: z.object({ text: z.string() }),
  output: z.object({ words: z.number() }),
  // Remove this line if the tool changes anything.
  readOnly: true,
  // The second argument is { signal, tools, progress }.
  run: ({ text }) => ({ words: text.split(/\\s+/).filter(Boolean).length }),
})
`

/** It imports only Node's modules and is plain JavaScript, so it needs no node_modules and runs on every Node. */
const testTemplate = (name: string, isGlobal: boolean): string => `// Run it with: node --test PATH/TO/${name}.test.mjs
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { test } from 'node:test'

test('${name} counts words', () => {
  assert.deepEqual(call({ text: 'one two three' }).value, { words: 3 })
})

test('${name} refuses a text that is not a string', () => {
  assert.match(call({ text: 3 }).error.message, /text/)
})

/** Calls the tool as a program would. Gives { ok, value } or { ok, error }. */
function call(args) {
  const folder = join(import.meta.dirname, '..')
  const scratch = mkdtempSync(join(tmpdir(), 'dsh-test-'))
  // The project's own dsh, or else a global one, or else the one that wrote this file.
  const PATH = [join(folder, '../node_modules/.bin'), process.env.PATH, join(folder, 'generated/bin')].join(delimiter)
  const { stdout, stderr, error } = spawnSync('dsh', ['tools', 'call', '${name}', '-', '--json', '--trust'], {
    cwd: ${isGlobal ? 'scratch' : "join(folder, '..')"},
    env: { ...process.env, PATH, DSH_HOME: ${isGlobal ? 'folder' : 'scratch'} },
    input: JSON.stringify(args),
    encoding: 'utf8',
  })
  rmSync(scratch, { recursive: true })
  assert.ok(stdout, stderr || error)
  return JSON.parse(stdout)
}
`

export async function newTool(name: string, flags: Flags & { global?: boolean }): Promise<number> {
  if (!/^[A-Za-z][\w-]{0,63}$/.test(name))
    throw new DshError('usage', `"${name}" cannot name a tool. Use a letter, then letters, digits, _ or -.`)
  const { cwd, home, trusted } = environmentOf(flags)
  const folder = flags.global ? home : join(cwd, '.dsh')
  const toolFile = join(folder, 'tools', `${name}.ts`)
  const testFile = join(folder, 'tools', `${name}.test.mjs`)
  if (existsSync(toolFile)) throw new DshError('usage', `${toolFile} exists, and was left as it is.`)
  mkdirSync(join(folder, 'tools'), { recursive: true })
  writeFileSync(toolFile, toolTemplate(name))
  if (!existsSync(testFile)) writeFileSync(testFile, testTemplate(name, Boolean(flags.global)))
  setUpTools(folder)
  print(plain(displayPath(cwd, toolFile)))
  process.stderr.write(`Test it: node --test ${plain(displayPath(cwd, testFile))}\n`)
  if (!trusted && !flags.global) warn('It loads once you trust this workspace: dsh trust')
  return 0
}
