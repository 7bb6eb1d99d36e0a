// The files that give an editor types for what is in `.dsh/`. dsh itself reads none of them.
//
//   generated/               Says where this dsh is installed. It alone has absolute paths, and git ignores it.
//   tools/tsconfig.json      Tools.
//   tsconfig.json            Plugins, and programs that are valid modules.
//   tsconfig.programs.json   Saved programs, and other programs with a `return` at the top level. TypeScript has no way
//                            to accept that, so these get types but no errors. dsh checks them before they run.

import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join, relative } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { parse } from '@babel/parser'
// The package's main file finds its parts in a way that a bundler cannot follow.
import { applyEdits, modify, parse as parseJsonc } from 'jsonc-parser/lib/esm/main.js'
import { distFile } from '../../base/dist.ts'
import { readUserText } from '../../base/user-files.ts'

interface Tsconfig {
  compilerOptions?: Record<string, unknown>
  include?: string[]
  exclude?: string[]
  references?: { path: string }[]
}

const programsProject = './tsconfig.programs.json'

const commonOptions = {
  strict: true,
  skipLibCheck: true,
  target: 'es2023',
  module: 'preserve',
  moduleDetection: 'force',
  allowImportingTsExtensions: true,
}

/** `up` leads from the tsconfig to the folder that holds `generated/`. */
const hostOptions = (up: string): Record<string, unknown> => ({
  lib: ['es2024', 'dom', 'dom.iterable', 'dom.asynciterable'],
  types: [],
  paths: { 'dsh-code': [`${up}/generated/dsh-code.d.ts`] },
})

/** `folder` is a `.dsh`, or the home. */
export function setUpTools(folder: string): void {
  writeGenerated(folder)
  if (!existsSync(join(folder, 'tools'))) return
  writeTsconfig(join(folder, 'tools/tsconfig.json'), {
    defaults: { noEmit: true },
    settings: { compilerOptions: hostOptions('..'), include: ['.', '../generated/*.d.ts'] },
    // The first release wrote an absolute path here.
    isOurs: ({ compilerOptions }) => /dist\/types\/index\.d\.ts"/.test(JSON.stringify(compilerOptions?.paths ?? {})),
  })
}

export function setUpPluginsAndPrograms(folder: string): void {
  const returning = programsThatReturn(folder)
  writeTsconfig(join(folder, 'tsconfig.json'), {
    // dsh's own check of a program asks for neither.
    defaults: { noEmit: true, noImplicitAny: false, useUnknownInCatchVariables: false },
    settings: {
      compilerOptions: hostOptions('.'),
      // Node's globals come first, so that they win over the narrower ones of programs.
      include: ['generated/*.d.ts', '**/*'],
      exclude: ['tools', 'programs', '**/node_modules', ...returning],
      references: [{ path: programsProject }],
    },
    isOurs: ({ include, references }) =>
      isDeepStrictEqual(include, ['sdk.d.ts', '*.ts']) ||
      Boolean(references?.some(({ path }) => path === programsProject)),
  })
  writeTsconfig(join(folder, programsProject), {
    // A project that another refers to must be able to emit.
    defaults: {
      noCheck: true,
      composite: true,
      emitDeclarationOnly: true,
      outDir: 'generated/out',
      lib: ['es2024'],
      types: [],
    },
    settings: { include: ['sdk.d.ts', 'programs', ...returning] },
    isOurs: () => true,
  })
}

function writeGenerated(folder: string): void {
  const generated = join(folder, 'generated')
  const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`
  mkdirSync(join(generated, 'bin'), { recursive: true })
  writeFileSync(join(generated, '.gitignore'), '*\n')
  writeFileSync(
    join(generated, 'dsh-code.d.ts'),
    `/// <reference path="${nodeTypesFor(folder)}" />\nexport * from ${JSON.stringify(distFile('types/index.js'))}\n`,
  )
  const command = `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(distFile('cli.js'))} "$@"\n`
  writeFileSync(join(generated, 'bin/dsh'), command, { mode: 0o755 })
}

/** The project's own types of Node, or else those that come with dsh. */
function nodeTypesFor(folder: string): string {
  const manifest = createRequire(import.meta.url).resolve('@types/node/package.json', {
    paths: [folder, distFile('.')],
  })
  return join(dirname(manifest), 'index.d.ts')
}

/**
 * Writes a new file with `defaults` and `settings`. In an existing one that dsh wrote, only `settings` are set, so the
 * user's other options and comments stay. Any other file is the user's own, and is left as it is.
 */
function writeTsconfig(
  file: string,
  { defaults, settings, isOurs }: { defaults: object; settings: Tsconfig; isOurs(existing: Tsconfig): boolean },
): void {
  const { compilerOptions = {}, ...lists } = settings
  if (!existsSync(file)) {
    const whole = { compilerOptions: { ...commonOptions, ...defaults, ...compilerOptions }, ...lists }
    writeFileSync(file, `${JSON.stringify(whole, null, 2)}\n`)
    return
  }
  let text = readUserText(file)
  const existing: Tsconfig = parseJsonc(text) ?? {}
  if (!isOurs(existing)) return
  function set(path: string[], before: unknown, value: unknown): void {
    if (JSON.stringify(before) === JSON.stringify(value)) return
    text = applyEdits(text, modify(text, path, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }))
    writeFileSync(file, text)
  }
  // Once dsh's options are in place, they are the user's to change.
  if (!JSON.stringify(existing.compilerOptions?.paths ?? {}).includes('/generated/')) {
    for (const [key, value] of Object.entries(compilerOptions))
      set(['compilerOptions', key], existing.compilerOptions?.[key], value)
  }
  for (const [key, value] of Object.entries(lists)) set([key], Reflect.get(existing, key), value)
}

/** The TypeScript files under `folder`, relative to it, that have a `return` outside any function. */
function programsThatReturn(folder: string): string[] {
  function returns(file: string): boolean {
    try {
      const { errors } = parse(readUserText(file), {
        sourceType: 'module',
        plugins: ['typescript'],
        errorRecovery: true,
      })
      return Boolean(errors?.some(({ reasonCode }) => reasonCode === 'IllegalReturn'))
    } catch {
      // The editor shows the syntax error.
      return false
    }
  }
  return sourcesUnder(folder, ['tools', 'programs', 'generated'])
    .filter(returns)
    .map((file) => relative(folder, file))
    .sort()
}

function sourcesUnder(folder: string, skipped: string[] = []): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name)
    if (entry.isDirectory()) return [...skipped, 'node_modules'].includes(entry.name) ? [] : sourcesUnder(path)
    return /(?<!\.d)\.m?ts$/.test(entry.name) ? [path] : []
  })
}
