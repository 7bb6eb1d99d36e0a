export interface ServerStatus {
  name: string
  /** The file that configures it. */
  file: string
  /** A `stopped` server has lost its connection, and the next call starts it again. */
  state: 'starting' | 'ready' | 'stopped' | 'failed' | 'disabled'
  tools: number
  problem?: string
}

/** The configured MCP servers. */
export interface Mcp {
  /** Starts them if need be, with the usual bounded wait. A file that cannot be read appears under its own path. */
  status(): Promise<ServerStatus[]>
}

declare module '../kernel/types.ts' {
  interface Services {
    mcp: Mcp
  }
}
