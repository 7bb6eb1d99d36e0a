// What `dsh mcp login` and `dsh mcp logout` do for a configured server.
import { throwImportFailure } from '../../base/install.ts'
import { didYouMean } from '../../base/nearest.ts'
import { DshError } from '../../kernel/index.ts'
import type { LoginPrompts } from '../../seams/mcp.ts'
import { type Entry, type Reader, readEntries } from './config.ts'

/** Asks for the inputs that the entry lacks. If it lacked none, or has no other credential, OAuth follows. */
export async function login(name: string, files: string[], reader: Reader, prompts: LoginPrompts): Promise<void> {
  const { missingInputs = [] } = await entryNamed(name, files, reader)
  for (const { id, description, variable } of missingInputs) {
    const answer = (await prompts.ask(description ?? id))?.trim()
    if (!answer || /['\n]/.test(answer))
      throw new DshError('usage', `The input ${id} needs one line with no apostrophe. You can also set ${variable}.`)
    reader.secrets.save?.(variable, answer)
  }
  const { config, problem } = await entryNamed(name, files, reader)
  if (!config) throw new DshError('config-invalid', problem ?? `The MCP server ${name} is disabled.`)
  if (missingInputs.length > 0) return
  if (!config.url) throw new DshError('usage', `The MCP server ${name} is a local process, and has no sign-in.`)
  if (Object.keys(config.headers).some((header) => /^authorization$/i.test(header)))
    throw new DshError('usage', `The entry of ${name} has an Authorization header. Remove it to sign in with OAuth.`)
  const { signIn } = await import('./login.ts').catch(throwImportFailure)
  await signIn(config.url, config, reader, prompts)
}

export async function logout(name: string, files: string[], reader: Reader): Promise<void> {
  const { config, problem } = await entryNamed(name, files, reader)
  if (!config?.url) throw new DshError('usage', problem ?? `The MCP server ${name} has no sign-in.`)
  const { SignIn } = await import('./oauth.ts').catch(throwImportFailure)
  new SignIn(config.url, reader).forget()
}

async function entryNamed(name: string, files: string[], reader: Reader): Promise<Entry> {
  const entries = (await Promise.all(files.map((file) => readEntries(file, reader)))).flat()
  const entry = entries.findLast((other) => other.name === name)
  if (entry) return entry
  const names = entries.map((other) => other.name)
  throw new DshError('usage', `There is no MCP server ${name}.${didYouMean(name, names)} See: dsh mcp list`)
}
