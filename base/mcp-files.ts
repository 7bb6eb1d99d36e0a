// The files in which MCP clients list their servers. They agree on little but the idea, so each has its own key.
import { isObject } from './json.ts'

const listPaths = [
  ['mcpServers'], // Claude Code and most others
  ['servers'], // VS Code's mcp.json
  ['context_servers'], // Zed
  ['mcp_servers'], // Codex
  ['amp.mcpServers'], // Amp
  ['mcp', 'servers'], // VS Code's settings
  ['mcp.servers'],
  ['settings', 'mcp', 'servers'], // A .code-workspace file
  ['customizations', 'vscode', 'mcp', 'servers'], // devcontainer.json
  ['mcp'], // opencode
]

export function valueAt(content: unknown, path: string[]): unknown {
  return path.reduce((value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined), content)
}

/** The keys that lead to the file's servers, if it lists any. A list that is empty gives way to one that is not. */
export function serversPath(content: unknown): string[] | undefined {
  const present = listPaths.filter((path) => {
    const value = valueAt(content, path)
    // Gemini CLI keeps settings under `mcp`, where opencode keeps servers.
    if (path.join() === 'mcp') return isObject(value) && !('servers' in value) && Object.values(value).some(isObject)
    return value !== undefined
  })
  const filled = present.find((path) => Object.keys(valueAt(content, path) ?? {}).length > 0)
  return filled ?? present[0] ?? (isBareList(content) ? [] : undefined)
}

/** A plugin of Claude Code has its servers at the top of the file. */
function isBareList(content: unknown): boolean {
  const values = isObject(content) ? Object.values(content) : []
  return values.length > 0 && values.every((value) => isObject(value) && ('command' in value || 'url' in value))
}

/** Where a user's own file lists the servers of one project, as Claude Code's does. */
export function localServersPath(folder: string): string[] {
  return ['projects', folder, 'mcpServers']
}
