export interface ServerStatus {
  name: string
  /** The file that configures it. */
  file: string
  /** A `stopped` server has lost its connection, and the next call starts it again. */
  state: 'starting' | 'ready' | 'stopped' | 'failed' | 'disabled'
  tools: number
  problem?: string
  /** Keys of its entry that mean something to another client and have no effect here. */
  ignored?: string[]
}

/** How a sign-in reaches the user. */
export interface LoginPrompts {
  /** Asks for a value that may be secret. */
  ask(question: string): Promise<string | undefined>
  /** Sends the user to a web page. */
  open(url: string): void
  signal: AbortSignal
}

/** A server that comes from no file, such as one that an editor names. */
export interface GivenServer {
  name: string
  /** Where the user can change it. */
  origin: string
  /** As in `mcpServers`, except that `${NAME}` stays as it is. */
  config: Record<string, unknown>
}

/** The configured MCP servers. */
export interface Mcp {
  /** Starts them if need be, with the usual bounded wait. A file that cannot be read appears under its own path. */
  status(): Promise<ServerStatus[]>
  /** One sentence for each file of another client whose servers are not loaded. */
  unloaded?(): Promise<string[]>
  /** Obtains and stores what a server needs: the inputs of its entry, or OAuth tokens. */
  login?(name: string, prompts: LoginPrompts): Promise<void>
  logout?(name: string): Promise<void>
}

declare module '../kernel/types.ts' {
  interface Services {
    mcp: Mcp
  }
  interface Events {
    /** Collects the servers that come from no file. One of the same name in a file wins. */
    'mcp/given'(servers: GivenServer[]): void
  }
}
