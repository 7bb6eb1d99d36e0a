// The files in which MCP clients list their servers. They agree on little but the idea, so each has its own key.
import { isObject } from './json.ts'

/** Claude Code and most others, VS Code's mcp.json, Zed, Codex, VS Code's settings, and opencode. */
const listPaths = [['mcpServers'], ['servers'], ['context_servers'], ['mcp_servers'], ['mcp', 'servers'], ['mcp']]

export function valueAt(content: unknown, path: string[]): unknown {
  return path.reduce((value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined), content)
}

/** The keys that lead to the file's servers, if it lists any. */
export function serversPath(content: unknown): string[] | undefined {
  return listPaths.find((path) => {
    const value = valueAt(content, path)
    // Gemini CLI keeps settings under `mcp`, where opencode keeps servers.
    return path.join() === 'mcp' ? isObject(value) && Object.values(value).some(isObject) : value !== undefined
  })
}

/** Where a user's own file lists the servers of one project, as Claude Code's does. */
export function localServersPath(folder: string): string[] {
  return ['projects', folder, 'mcpServers']
}
