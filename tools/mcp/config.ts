import { statSync } from 'node:fs'
import { z } from 'zod'
import { throwImportFailure } from '../../base/install.ts'
import type { Environment, Secrets } from '../../seams/environment.ts'
import type { MissingInput } from './placeholders.ts'

/** The longest delay that a timer takes. */
export const foreverMs = 2 ** 31 - 1

const scalar = z.union([z.string(), z.number(), z.boolean()], 'expected a string').transform(String)
const oauthSchema = z.object({
  clientId: z.string().optional(),
  clientSecret: z.string().optional(),
  scopes: z.union([z.string(), z.array(z.string()).transform((scopes) => scopes.join(' '))]).optional(),
  callbackPort: z.int().min(1).max(65_535).optional(),
})
export const serverSchema = z.object({
  type: z.string().optional(),
  command: z.string().min(1).optional(),
  args: z.array(scalar).default([]),
  env: z.record(z.string(), scalar).default({}),
  envFile: z.string().optional(),
  cwd: z.string().default('.'),
  url: z.url({ protocol: /^https?$/, error: 'expected an http or https URL' }).optional(),
  headers: z.record(z.string(), scalar).default({}),
  oauth: oauthSchema.default({}),
  includeTools: z.array(z.string()).optional(),
  excludeTools: z.array(z.string()).default([]),
  roots: z.boolean().optional().catch(undefined),
  trusted: z.boolean().default(false),
  concurrency: z.int().min(1).optional(),
  timeoutMs: z.int().min(1).max(foreverMs).optional(),
})

export type ServerConfig = z.output<typeof serverSchema>

/** With neither `config` nor `problem`, the server is disabled. */
export interface Entry {
  name: string
  file: string
  config?: ServerConfig
  problem?: string
  missingInputs?: MissingInput[]
  /** Keys that mean something to another client and have no effect here. */
  ignored?: string[]
}

export interface Reader {
  environment: Environment
  secrets: Secrets
}

/** Rejects if the file as a whole is bad. A bad entry comes back with its problem. */
export async function readEntries(file: string, reader: Reader): Promise<Entry[]> {
  const stat = statSync(file, { throwIfNoEntry: false })
  // While a command runs, the sandbox holds the place of a missing file with a folder.
  if (!stat || stat.isDirectory()) return []
  const { entriesIn } = await import('./entries.ts').catch(throwImportFailure)
  return entriesIn(file, reader)
}
