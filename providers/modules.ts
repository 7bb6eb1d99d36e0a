import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { createRequire, isBuiltin } from 'node:module'
import { dirname, join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { BuildFailure, Plugin } from 'esbuild'
import { DshError, messageOf } from '../kernel/index.ts'
import type { Environment } from '../seams/environment.ts'
import type { Compiled } from '../seams/modules.ts'

/** Bundles a user's file with the files that it imports. Packages stay where they are; `dsh-code` is this dsh. */
export async function compile(file: string, { cwd, home }: Pick<Environment, 'cwd' | 'home'>): Promise<Compiled> {
  const { build } = await import('esbuild')
  const packages = new Set<string>()
  const url = JSON.stringify(pathToFileURL(file).href)
  const result = await build({
    entryPoints: [file],
    absWorkingDir: cwd,
    bundle: true,
    write: false,
    metafile: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    logLevel: 'silent',
    // The workspace's tsconfig.json could redirect an import.
    tsconfigRaw: {},
    nodePaths: [join(cwd, 'node_modules')],
    define: {
      'import.meta.url': url,
      'import.meta.dirname': JSON.stringify(dirname(file)),
      'import.meta.filename': JSON.stringify(file),
    },
    banner: {
      js: `import { createRequire as dshCreateRequire } from 'node:module'; const require = dshCreateRequire(${url});`,
    },
    plugins: [externals(packages)],
  }).catch((failure: BuildFailure) => {
    const lines = failure.errors?.map(({ text, location: at }) =>
      at ? `${at.file}:${at.line}:${at.column + 1}: ${text}` : `${file}: ${text}`,
    )
    throw new DshError('module-broken', lines?.join('\n') ?? messageOf(failure))
  })
  const text = result.outputFiles[0]?.text ?? ''
  const bundle = join(home, 'cache', 'modules', `${createHash('sha256').update(text).digest('hex').slice(0, 32)}.mjs`)
  if (!existsSync(bundle)) {
    mkdirSync(dirname(bundle), { recursive: true, mode: 0o700 })
    writeFileSync(`${bundle}.${process.pid}`, text, { mode: 0o600 })
    renameSync(`${bundle}.${process.pid}`, bundle)
  }
  return {
    file,
    bundle,
    inputs: [...Object.keys(result.metafile.inputs).map((input) => resolve(cwd, input)), ...packages],
  }
}

export async function importDefault({ file, bundle }: Compiled): Promise<unknown> {
  try {
    return (await import(pathToFileURL(bundle).href)).default
  } catch (cause) {
    throw new DshError('module-broken', `${file} failed to load: ${messageOf(cause)}`, { cause })
  }
}

function externals(packages: Set<string>): Plugin {
  const self = pathToFileURL(createRequire(import.meta.url).resolve('#dist/index.js')).href
  return {
    name: 'externals',
    setup(build) {
      build.onResolve({ filter: /^[^./]/ }, async ({ path, kind, resolveDir, pluginData }) => {
        if (pluginData || isBuiltin(path)) return undefined
        if (path === 'dsh-code') return { path: self, external: true }
        const found = await build.resolve(path, { kind, resolveDir, pluginData: true })
        if (!found.path.includes('/node_modules/')) return undefined
        packages.add(found.path)
        return { path: kind === 'require-call' ? found.path : pathToFileURL(found.path).href, external: true }
      })
    },
  }
}
