import { createHash } from 'node:crypto'
import { existsSync, realpathSync } from 'node:fs'
import { createRequire, isBuiltin } from 'node:module'
import { dirname, join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { BuildFailure, Plugin } from 'esbuild'
import { writePrivate } from '../../base/atomic-write.ts'
import { distFile } from '../../base/dist.ts'
import { describeError, placeInModule } from '../../base/error-report.ts'
import { throwImportFailure } from '../../base/install.ts'
import { readUserText } from '../../base/user-files.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { Environment } from '../../seams/environment.ts'

const importSeconds = 30

export interface Compiled {
  /** Named by its content, so the same source gives the same module. */
  bundle: string
  /** The files that it was made from. */
  inputs: string[]
  /** The folders of the packages that it imports, and of those that they depend on. */
  packages: string[]
}

/** Bundles a user's file with the files that it imports. Packages stay where they are; `dsh-code` is this dsh. */
export async function compile(file: string, { cwd, home }: Pick<Environment, 'cwd' | 'home'>): Promise<Compiled> {
  const { build } = await import('esbuild').catch(throwImportFailure)
  const packages = new Set<string>()
  const url = JSON.stringify(pathToFileURL(file).href)
  const result = await build({
    entryPoints: [file],
    absWorkingDir: cwd,
    bundle: true,
    write: false,
    outfile: join(cwd, 'module.js'),
    sourcemap: 'external',
    sourcesContent: false,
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
  const [map = '', text = ''] = result.outputFiles.map((output) => output.text)
  const bundle = join(home, 'cache', 'modules', `${createHash('sha256').update(text).digest('hex').slice(0, 32)}.mjs`)
  // A new comment or blank line gives the same bundle, but moves the lines that the map points to.
  writePrivate(`${bundle}.map`, map)
  if (!existsSync(bundle)) writePrivate(bundle, text)
  const inputs = Object.keys(result.metafile.inputs).map((input) => resolve(cwd, input))
  return { bundle, inputs: [...new Set([file, ...inputs])], packages: withDependencies(packages) }
}

export async function importBundle(file: string, bundle: string): Promise<Record<string, unknown>> {
  const url = pathToFileURL(bundle).href
  let timer: NodeJS.Timeout | undefined
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, importSeconds * 1000, new Error(`it did not finish loading in ${importSeconds} s`))
  })
  try {
    return await Promise.race([import(url), late])
  } catch (cause) {
    throw new DshError('module-broken', `${placeInModule(cause) ?? file}: ${describeError(cause)}`, { cause })
  } finally {
    clearTimeout(timer)
  }
}

function withDependencies(folders: Set<string>): string[] {
  for (const folder of folders) {
    const manifest = join(folder, 'package.json')
    const { dependencies, peerDependencies, optionalDependencies } = existsSync(manifest)
      ? JSON.parse(readUserText(manifest))
      : ({} as Record<string, object>)
    for (const name of Object.keys({ ...dependencies, ...peerDependencies, ...optionalDependencies })) {
      const found = createRequire(manifest)
        .resolve.paths(name)
        ?.map((above) => join(above, name))
        .find(existsSync)
      if (found) folders.add(realpathSync(found))
    }
  }
  return [...folders]
}

function externals(packages: Set<string>): Plugin {
  const self = distFile('index.js')
  return {
    name: 'externals',
    setup(build) {
      build.onResolve({ filter: /^[^./]/ }, async ({ path, kind, resolveDir, pluginData }) => {
        if (pluginData || isBuiltin(path)) return undefined
        const external = (file: string) => ({
          path: kind === 'require-call' ? file : pathToFileURL(file).href,
          external: true,
        })
        if (path === 'dsh-code') return external(self)
        const found = await build.resolve(path, { kind, resolveDir, pluginData: true })
        const [folder] = /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(found.path) ?? []
        if (!folder) return undefined
        packages.add(folder)
        return external(found.path)
      })
    },
  }
}
