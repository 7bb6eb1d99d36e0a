// What the build does with the libraries that it bundles.
import { readdirSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { build } from 'esbuild'
import { ts } from 'ts-morph'

/**
 * ts-morph loads a whole compiler, which takes 400 ms and 60 MB. To print signatures and aliases, all that dsh asks of
 * it, it needs the enums, and a scanner only to place commas between parameters, of which a tool has one.
 * A test compares this build with the whole library.
 */
export const tsMorphPrinter = {
  name: 'ts-morph-printer',
  setup({ onLoad }) {
    const isEnum = (value) => Object.entries(Object(value)).some(([name, code]) => value[code] === name)
    const kept = Object.entries(ts).filter(([name, value]) => name === 'version' || isEnum(value))
    const scanner = `({ setText() {}, scan: () => ${ts.SyntaxKind.EndOfFileToken} })`
    onLoad({ filter: /@ts-morph.common.dist.typescript\.js$/ }, () => ({
      contents: `module.exports = { ...${JSON.stringify(Object.fromEntries(kept))}, createScanner: () => ${scanner} }`,
    }))
    // The text of the standard library's declarations, 3 MB.
    onLoad({ filter: /ts-morph-common\.js$/ }, (file) => ({
      contents: readFileSync(file.path, 'utf8').replace(/^const libFiles = \[.*?^ +}\];$/ms, 'const libFiles = [];'),
    }))
  },
}

/** TypeScript's client looks for the compiler from the place of its own file, which a bundle must be told. */
export const typescriptClient = {
  name: 'typescript-client',
  setup({ onLoad }) {
    const place = "new URL('lib/getExePath.js', import.meta.resolve('typescript/package.json'))"
    onLoad({ filter: /typescript.lib.getExePath\.js$/ }, (file) => ({
      contents: readFileSync(file.path, 'utf8').replaceAll('import.meta.url', place),
    }))
  },
}

/** `generateSdk` as the build has it, which dist/ does not export. */
export async function bundleGenerator() {
  const { outputFiles } = await build({
    entryPoints: [path.join(import.meta.dirname, '../sdk-gen/index.ts')],
    bundle: true,
    write: false,
    platform: 'node',
    plugins: [tsMorphPrinter],
  })
  const module = {}
  new Function('module', 'require', outputFiles[0].text)(module, createRequire(import.meta.url))
  return module.exports.generateSdk
}

/** Each package that has code in the builds, with its folder. */
export function bundledPackages(root, builds) {
  const inputs = builds
    .flatMap(({ metafile }) => Object.keys(metafile.inputs))
    .filter((input) => !input.startsWith('(disabled):'))
  const folders = new Set(inputs.flatMap((input) => /^(.*\/)?node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []))
  return [...folders].sort().map((relative) => {
    const folder = path.join(root, relative)
    const { name, version, license } = JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8'))
    return { name, version, license, folder }
  })
}

/** The licence texts of these packages, as one text. */
export function licences(packages) {
  const texts = packages.map(({ name, version, license, folder }) => {
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file))
    const contents = files.map((file) => readFileSync(path.join(folder, file), 'utf8'))
    return [`# ${name} ${version} (${license})`, ...contents].join('\n\n')
  })
  return texts.join('\n\n')
}
