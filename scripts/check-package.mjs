// Installs dsh outside the checkout, as a user would, and tries what the package must carry.
// Usage: node scripts/check-package.mjs [SPEC]. Without an npm spec, such as a git URL, it packs the present build.
import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const cwd = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dsh-package-')))
process.on('exit', () => fs.rmSync(cwd, { recursive: true, force: true }))
const env = { PATH: process.env.PATH, HOME: cwd, DSH_HOME: join(cwd, 'home') }
const bin = (name) => join(cwd, 'node_modules/.bin', name)
const run = (program, args, options) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe', ...options })
const npm = (args, folder = cwd) => run('npm', [...args, '--loglevel=error'], { cwd: folder, env: process.env })

const pack = () =>
  join(
    cwd,
    npm(['pack', '--ignore-scripts', '--pack-destination', cwd], join(import.meta.dirname, '..'))
      .trim()
      .split('\n')
      .at(-1),
  )
fs.writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }')
npm(['install', '--no-audit', '--no-fund', '--prefer-offline', process.argv[2] ?? pack()])

const engine = Number.parseInt(process.versions.node, 10) >= 22 ? 'isolated-vm' : 'quickjs'
assert.match(run(bin('dsh'), ['demo']), new RegExp(`Engine: ${engine}.*2 checks passed`, 's'))

run(bin('dsh'), ['tools', 'new', 'words'])
assert.match(
  run(bin('dsh'), ['run', '-', '--trust'], { input: 'return (await tools.words({ text: "a b" })).words' }),
  /^2\n$/,
)
run(bin('dsh'), ['audit', '--html', 'audit.html'])

const program = `import { boot, defineTool, z } from 'dsh-code'
const input = z.object({ n: z.number() })
// @ts-expect-error: the types must know that n is a number
defineTool({ name: 'bad', description: '', input, run: ({ n }) => n.trim() })
const dsh = await boot({ tools: [defineTool({ name: 'twice', description: '', input, run: ({ n }) => n * 2 })] })
const outcome = await dsh.run('return tools.twice({ n: 21 })')
await dsh.dispose()
console.log(outcome.value)`
fs.writeFileSync(join(cwd, 'library.ts'), program)
run(bin('tsc'), ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2023', 'library.ts'])
assert.equal(run(process.execPath, ['library.js']), '42\n')

const web = spawn(bin('dsh'), ['web', '--port', '0', '--no-open'], { cwd, env })
try {
  const [address] = await once(web.stdout, 'data')
  for (const path of ['/', '/web.js', '/web.css'])
    assert.equal((await fetch(new URL(path, String(address)))).status, 200, path)
} finally {
  web.kill()
  await once(web, 'exit')
}

const megabytes = (path) => Math.round(Number.parseInt(run('du', ['-sk', path]), 10) / 1024)
const packages = Object.keys(
  JSON.parse(fs.readFileSync(join(cwd, 'node_modules/.package-lock.json'), 'utf8')).packages,
).length
console.log(
  `The package works on Node ${process.version}: ${packages} packages, ${megabytes('node_modules')} MB, of which dsh is ${megabytes('node_modules/dsh-code')} MB.`,
)
