// Bundles the source into dist/. With names as arguments, builds only those targets.
import { execFileSync } from 'node:child_process'
import path from 'node:path'
import { build } from 'esbuild'

const root = path.join(import.meta.dirname, '..')
const common = { absWorkingDir: root, bundle: true, outdir: 'dist', logLevel: 'warning' }
const host = { ...common, platform: 'node', format: 'esm', target: 'node20', packages: 'external' }
// Guest code runs inside the isolate, so it carries its libraries with it. Each bundle is an expression for its exports.
const guest = {
  ...common,
  format: 'iife',
  target: 'es2023',
  minify: true,
  legalComments: 'inline',
  globalName: 'bundle',
  banner: { js: '(() => {' },
  footer: { js: 'return bundle })()' },
}

const targets = {
  runner: () => build({ ...host, entryPoints: { runner: 'isolate/runner/main.ts' } }),
  guest: () =>
    Promise.all([
      build({ ...guest, entryPoints: { guest: 'isolate/guest/main.ts', 'guest-inspect': 'isolate/guest/inspect.ts' } }),
      // Built for a browser, these libraries would expect the very globals that they are to provide.
      build({ ...guest, platform: 'neutral', entryPoints: { 'guest-web': 'isolate/guest/web.ts' } }),
    ]),
  checker: () => build({ ...host, entryPoints: { checker: 'isolate/check/main.ts' } }),
  main: () => build({ ...host, splitting: true, entryPoints: { cli: 'app/cli.ts', index: 'index.ts' } }),
  types: () => execFileSync('npx', ['tsc', '-p', 'tsconfig.types.json'], { cwd: root, stdio: 'inherit' }),
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(targets)
for (const name of names) await targets[name]()
