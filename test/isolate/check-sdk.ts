/** The core SDK, and tools with the kinds of type that MCP servers bring. */
export const sdk = `
type Filter = { field: string; equals?: string | number } | { all: Filter[] }
type Open = { [key: string]: any }
interface Folder { name: string; children: Folder[] }
declare const tools: {
  read(args: { file_path: string; offset?: number; limit?: number }): Promise<{ path: string; content: string; totalLines: number }>
  write(args: { file_path: string; content: string }): Promise<{ path: string; created: boolean }>
  edit(args: { file_path: string; old_string: string; new_string: string; replace_all?: boolean }): Promise<{ path: string; replacements: number }>
  glob(args: { pattern: string; path?: string }): Promise<{ paths: string[] }>
  grep(args: { pattern: string; path?: string; include?: string; ignore_case?: boolean; literal?: boolean }): Promise<{ matches: { path: string; line: number; text: string }[] }>
  bash(args: { command: string; description?: string; workdir?: string; timeoutMs?: number; escalate?: { reason: string; network?: boolean; paths?: string[] } }): Promise<{ exitCode: number | null; stdout: string; stderr: string; timedOut: boolean }>
  read_output(args: { id: string }): Promise<{ content: string }>
  both: { (args: { a: number }): Promise<any>; inner(args: { b: number } & Open): Promise<{ ok: boolean } & Open> }
  hub: {
    "list-issues"(args?: { state?: "open" | "closed"; labels?: string[]; page?: number | null }): Promise<{ id: number; title: string; user: { login: string } | null }[]>
    search(args: { query: string; [key: string]: unknown }): Promise<any>
    profile(args: { id: number } & { full?: boolean }): Promise<{ login: string; [key: string]: unknown }>
    select(args: { where: Filter; env?: { [key: string]: string } }): Promise<Folder>
    push(args: { branch: string }): Promise<string>
    ping(args?: Record<string, never>): Promise<unknown>
  }
}
`

/** Each program in the tables follows these lines. */
export const prelude = `const r = await tools.read({ file_path: 'a' }), sh = await tools.bash({ command: 'ls' })
const { matches } = await tools.grep({ pattern: 'a' }), { paths } = await tools.glob({ pattern: '*' })
`
