// The stored sign-ins. Each server's URL has one private file, so that a token never goes to another server that has
// taken the same name. This file does without the SDK, because every session reads them to learn what to mask.
import { createHash } from 'node:crypto'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import type { OAuthDiscoveryState, StoredOAuthClientInformation, StoredOAuthTokens } from '@modelcontextprotocol/client'
import { z } from 'zod'
import { isObject } from '../../base/json.ts'
import { readJsonFile, writeJsonFile } from '../../base/user-files.ts'
import type { Reader } from './config.ts'

export interface Grant {
  redirectUrl: string
  client?: StoredOAuthClientInformation
  tokens?: StoredOAuthTokens
  discovery?: OAuthDiscoveryState
}

const folderOf = ({ environment }: Reader): string => join(environment.home, 'mcp-auth')

export function grantFile(url: string, reader: Reader): string {
  const hash = createHash('sha256').update(new URL(url).href).digest('hex').slice(0, 32)
  return join(folderOf(reader), `${hash}.json`)
}

export function readGrant(file: string, reader: Reader): Grant | undefined {
  try {
    const grant = readJsonFile(file, z.custom<Grant>(isObject))
    if (grant) hide(grant, reader)
    return grant
  } catch {
    // The parser's message could quote a token. A damaged file counts as no sign-in, which the next one mends.
    return undefined
  }
}

export function writeGrant(file: string, grant: Grant, reader: Reader): void {
  hide(grant, reader)
  writeJsonFile(file, grant)
}

/** With full access, a command can read the tokens of a server that its session does not use. */
export function hideStoredGrants(reader: Reader): void {
  const folder = folderOf(reader)
  try {
    for (const name of readdirSync(folder)) readGrant(join(folder, name), reader)
  } catch {
    // There is no such folder, or none that this user's commands could list.
  }
}

function hide({ tokens, client }: Grant, { secrets }: Reader): void {
  for (const value of [tokens?.access_token, tokens?.refresh_token, tokens?.id_token, client?.client_secret])
    if (value) secrets.hide?.('MCP_OAUTH', value)
}
