// What the build does with the libraries that it bundles.
import { readdirSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { parse } from '@babel/parser'
import { traverseFast } from '@babel/types'
import { build } from 'esbuild'
import MagicString from 'magic-string'
import { ts } from 'ts-morph'

const advice = 'The library has changed, so update scripts/bundling.mjs.'

/** A file's source with every syntax node that `matches` replaced. Throws unless there are exactly `count`. */
export function replaceNodes(file, { matches, count, replacement }) {
  const source = readFileSync(file, 'utf8')
  const edited = new MagicString(source)
  let found = 0
  traverseFast(parse(source, { sourceType: 'unambiguous' }), (node) => {
    if (!matches(node)) return
    edited.overwrite(node.start, node.end, replacement)
    found++
  })
  if (found !== count) throw new Error(`Expected ${count} places to patch in ${file}, found ${found}. ${advice}`)
  return edited.toString()
}

/**
 * An esbuild plugin that gives other contents for some files of a library. Each patch names its file by the end of its
 * path. If the build holds the library and a patch found no file, the build fails.
 */
export function patchLibrary(library, patches) {
  return {
    name: `patch ${library}`,
    setup({ onLoad, onEnd }) {
      const unused = new Set(Object.keys(patches))
      let bundled = false
      onLoad({ filter: new RegExp(`node_modules.${library.replace('/', '.')}[\\\\/]`) }, (file) => {
        bundled = true
        const name = Object.keys(patches).find((end) => file.path.endsWith(path.normalize(`/${end}`)))
        if (!name) return undefined
        unused.delete(name)
        return { contents: patches[name](file.path) }
      })
      onEnd(() => {
        if (bundled && unused.size > 0) throw new Error(`${library} has no ${[...unused].join(' or ')}. ${advice}`)
      })
    },
  }
}

/**
 * ts-morph loads a whole compiler, which takes 400 ms and 60 MB. To print signatures and aliases, all that dsh asks of
 * it, it needs the enums, and a scanner only to place commas between parameters, of which a tool has one.
 * A test compares this build with the whole library.
 */
export const tsMorphPrinter = patchLibrary('@ts-morph/common', {
  'dist/typescript.js'() {
    const isEnum = (value) => Object.entries(Object(value)).some(([name, code]) => value[code] === name)
    const kept = Object.entries(ts).filter(([name, value]) => name === 'version' || isEnum(value))
    const scanner = `({ setText() {}, scan: () => ${ts.SyntaxKind.EndOfFileToken} })`
    return `module.exports = { ...${JSON.stringify(Object.fromEntries(kept))}, createScanner: () => ${scanner} }`
  },
  // libFiles holds the text of the standard library's declarations, 3 MB.
  'dist/ts-morph-common.js': (file) =>
    replaceNodes(file, {
      matches: ({ type, id, init }) =>
        type === 'VariableDeclarator' && id.name === 'libFiles' && init?.type === 'ArrayExpression',
      count: 1,
      replacement: 'libFiles = []',
    }),
})

/** TypeScript's client finds the compiler relative to its own file. In a bundle it must be told where that file was. */
export const typescriptClient = patchLibrary('typescript', {
  'lib/getExePath.js': (file) =>
    replaceNodes(file, {
      matches: ({ type, object, property }) =>
        type === 'MemberExpression' && object.type === 'MetaProperty' && property.name === 'url',
      count: 2,
      replacement: "new URL('lib/getExePath.js', import.meta.resolve('typescript/package.json'))",
    }),
})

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
  const evaluate = new Function('module', 'require', '__filename', outputFiles[0].text)
  evaluate(module, createRequire(import.meta.url), import.meta.filename)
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
