// Usage: node set-up.mjs FOLDER. Copies this example there, and makes the 20 small git repositories that it migrates.
import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'

if (!process.argv[2]) throw new Error('Name a new folder for the example.')
const folder = resolve(process.argv[2])
const names = [...readFileSync(join(import.meta.dirname, 'migrate.yaml'), 'utf8').matchAll(/name: (\w+)/g)].map(
  ([, name]) => name,
)
/** These choose a level at run time, which the program does not expect. */
const unusual = ['fraud', 'payments']

const filesOf = (name) => ({
  'package.json': `{ "name": "${name}", "type": "module" }\n`,
  'kit.js': `export const lines = []
export const logger = { info: (text) => lines.push(text), warn: (text) => lines.push(text) }
`,
  'src/handler.js': `import * as kit from '../kit.js'

export function handle(level) {
  kit.log('info', '${name} got a request')
  kit.log(${unusual.includes(name) ? 'level' : "'warn'"}, '${name} is slow')
}
`,
  'test.js': `import assert from 'node:assert'
import { lines } from './kit.js'
import { handle } from './src/handler.js'

handle('warn')
assert.deepEqual(lines, ['${name} got a request', '${name} is slow'])
`,
})

mkdirSync(folder)
cpSync(import.meta.dirname, folder, { recursive: true })
for (const name of names) {
  const work = join(folder, 'services', name)
  for (const [path, content] of Object.entries(filesOf(name))) {
    mkdirSync(dirname(join(work, path)), { recursive: true })
    writeFileSync(join(work, path), content)
  }
  const git = (...args) => execFileSync('git', args, { cwd: work, stdio: 'pipe' })
  git('init')
  git('add', '.')
  git(
    '-c',
    'user.name=example',
    '-c',
    'user.email=example@example.com',
    '-c',
    'commit.gpgSign=false',
    'commit',
    '-m',
    'Begin',
  )
  git('clone', '--bare', '.', `${work}.git`)
  rmSync(work, { recursive: true })
}
console.log(`Made ${names.length} repositories in ${folder}.`)
