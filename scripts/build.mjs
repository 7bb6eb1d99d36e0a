// Bundles the source into dist/.
import { execFileSync } from 'node:child_process'
import { chmodSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { build } from 'esbuild'
import { bundledPackages, licences, tsMorphPrinter, typescriptClient } from './bundling.mjs'
import { unsafeImports } from './installable.mjs'

const root = path.join(import.meta.dirname, '..')
const common = { absWorkingDir: root, bundle: true, outdir: 'dist', logLevel: 'warning', metafile: true }
const manifest = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'))
const packages = Object.keys({
  ...manifest.dependencies,
  ...manifest.optionalDependencies,
  ...manifest.peerDependencies,
})
// A library in devDependencies is bundled: Node is slow to load many small files, and some install ten times their code.
// zod is installed as well, for the library's types, and TypeScript for its compiler. OpenTelemetry's API is optional
// for dsh, but the Anthropic and MCP libraries always import it.
const bundledAnyway = ['zod', 'typescript', '@opentelemetry/api']
const host = {
  ...common,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  external: packages.filter((name) => !bundledAnyway.includes(name)),
  minifyWhitespace: true,
  lineLimit: 200,
  sourcemap: true,
  sourcesContent: false,
  plugins: [tsMorphPrinter, typescriptClient],
  // write-file-atomic is CommonJS, and reads __filename.
  define: { __filename: 'import.meta.filename' },
  banner: {
    js: "import { createRequire as requireAt } from 'node:module'; const require = requireAt(import.meta.url);",
  },
}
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
const browser = { ...common, format: 'iife', target: 'es2023', minify: true }

rmSync(path.join(root, 'dist'), { recursive: true, force: true })
const builds = await Promise.all([
  build({ ...host, entryPoints: { runner: 'isolate/runner/main.ts', checker: 'isolate/check/main.ts' } }),
  build({ ...guest, entryPoints: { guest: 'isolate/guest/main.ts', 'guest-inspect': 'isolate/guest/inspect.ts' } }),
  build({
    ...guest,
    entryPoints: ['yaml', 'toml', 'csv', 'sh'].map((name) => ({
      in: `isolate/guest/libraries/${name}.ts`,
      out: `guest-${name}`,
    })),
  }),
  // Built for a browser, these libraries would expect the very globals that they are to provide.
  build({ ...guest, platform: 'neutral', entryPoints: { 'guest-web': 'isolate/guest/web.ts' } }),
  build({
    ...browser,
    entryPoints: { 'audit-page': 'app/web/browser/audit-page.tsx', web: 'app/web/browser/web/main.tsx' },
  }),
  build({
    ...common,
    platform: 'node',
    minify: true,
    entryPoints: { 'schema-converters': 'tools/core/schema-converters.ts' },
    outExtension: { '.js': '.cjs' },
  }),
  build({ ...host, splitting: true, entryPoints: { cli: 'app/cli/bin.ts', index: 'index.ts' } }),
])
// Temporal's worker bundles this file once more, with its own package, so only a process that has the SDK loads it.
await build({
  ...common,
  format: 'esm',
  external: ['@temporalio/workflow'],
  entryPoints: { 'temporal-workflows': 'app/batch/temporal/workflows.ts' },
})
const problems = builds.flatMap(({ metafile }) => unsafeImports(manifest, metafile))
if (problems.length > 0) throw new Error(`${problems.join('\n')}\nBundle each package, or add it to dependencies.`)

const bundled = bundledPackages(root, builds)
const listed = bundled.map(({ name, version, license }) => ({ name, version, license }))
writeFileSync(path.join(root, 'dist/bundled-packages.json'), `${JSON.stringify(listed, null, 2)}\n`)
writeFileSync(path.join(root, 'dist/LICENSES.txt'), licences(bundled))
const cli = path.join(root, 'dist/cli.js')
chmodSync(cli, 0o755)
execFileSync(path.join(root, 'node_modules/.bin/tsc'), ['-p', 'tsconfig.types.json'], { cwd: root, stdio: 'inherit' })

// The declarations of the built-in tools ship with the package, so that a first run needs no generator.
const home = mkdtempSync(path.join(tmpdir(), 'dsh-build-'))
for (const args of [['sdk'], ['sdk', '--prompt']])
  execFileSync(process.execPath, [cli, ...args], { cwd: home, env: { DSH_HOME: home } })
cpSync(path.join(home, 'cache/sdk'), path.join(root, 'dist/sdk'), { recursive: true })
rmSync(home, { recursive: true })
