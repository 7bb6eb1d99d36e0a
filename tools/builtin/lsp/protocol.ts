import { z } from 'zod'

// The parts of a server's answers that the tools use. Lines and characters count from 0.

const range = z.object({ start: z.object({ line: z.number(), character: z.number() }) })
const location = z.object({ uri: z.string(), range })
const link = z
  .object({ targetUri: z.string(), targetSelectionRange: range })
  .transform((it) => ({ uri: it.targetUri, range: it.targetSelectionRange }))
const markup = z.union([z.string(), z.object({ value: z.string() }).transform(({ value }) => value)])
const diagnostic = z.object({
  range,
  severity: z.number().nullish(),
  code: z.union([z.string(), z.number()]).nullish(),
  message: markup,
})

export type Location = z.output<typeof location>
export type Position = Location['range']['start']
export type Diagnostic = z.output<typeof diagnostic>

export const locations = z
  .union([location, z.array(z.union([location, link]))])
  .nullish()
  .transform((found) => [found ?? []].flat())
export const hover = z
  .object({ contents: z.union([markup, z.array(markup)]) })
  .nullish()
  .transform((found) => [found?.contents ?? []].flat().join('\n\n').trim())
export const pulled = z.object({ items: z.array(diagnostic) })
export const pushed = z.object({ uri: z.string(), version: z.number().nullish(), diagnostics: z.array(diagnostic) })
export const initialized = z.object({ capabilities: z.record(z.string(), z.unknown()) })

export const capabilities = {
  textDocument: {
    definition: { linkSupport: true },
    references: {},
    hover: { contentFormat: ['plaintext', 'markdown'] },
    diagnostic: {},
    publishDiagnostics: { versionSupport: true },
  },
  workspace: { didChangeWatchedFiles: { dynamicRegistration: true } },
}

export const fileChange = { created: 1, changed: 2, deleted: 3 }

/** Where a language's id is not its extension. */
export const languageIds: Record<string, string> = {
  ts: 'typescript',
  mts: 'typescript',
  cts: 'typescript',
  tsx: 'typescriptreact',
  js: 'javascript',
  mjs: 'javascript',
  cjs: 'javascript',
  jsx: 'javascriptreact',
  py: 'python',
  rs: 'rust',
  rb: 'ruby',
  cs: 'csharp',
  cc: 'cpp',
  hpp: 'cpp',
  h: 'c',
  kt: 'kotlin',
  sh: 'shellscript',
}
