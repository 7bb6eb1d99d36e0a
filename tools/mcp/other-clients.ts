// Other clients' files are named, and not loaded. The agent may write to them without approval, so loading them
// would let it start a process outside the sandbox. A file that the user names is protected, and safe to load.
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { displayPath } from '../../base/paths.ts'
import { brief } from '../../base/text.ts'
import type { Reader } from './config.ts'

const names = [
  '.vscode/mcp.json',
  '.cursor/mcp.json',
  '.gemini/settings.json',
  '.zed/settings.json',
  '.codex/config.toml',
  '.roo/mcp.json',
  'opencode.json',
  'opencode.jsonc',
]
const maxBytes = 2 ** 20

/** One sentence for each such file in the project that has servers which dsh does not know by name. */
export async function unloadedServers(reader: Reader, known: string[]): Promise<string[]> {
  const { cwd, projects } = reader.environment
  const sentences: string[] = []
  for (const file of projects.flatMap(({ folder }) => names.map((name) => join(folder, name)))) {
    // A file that cannot be read here is another program's business.
    const listed = await namesIn(file, reader).catch(() => [])
    const unknown = listed.filter((name) => !known.includes(name))
    if (unknown.length === 0) continue
    const path = displayPath(cwd, file)
    const remedy = `To use them, pass --mcp-config ${path}, or list the file under mcp.config.files.`
    sentences.push(`${path} has MCP servers that are not loaded: ${brief(unknown.join(', '), 200)}. ${remedy}`)
  }
  return sentences
}

async function namesIn(file: string, reader: Reader): Promise<string[]> {
  const stat = statSync(file, { throwIfNoEntry: false })
  if (!stat?.isFile() || stat.size > maxBytes) return []
  const { enabledNamesIn } = await import('./entries.ts')
  return enabledNamesIn(file, reader.environment)
}
