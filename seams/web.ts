export interface SearchResult {
  title: string
  url: string
  snippet: string
}

export interface WebSearch {
  /** At most `count` results, best first. */
  search(query: string, options: { count: number; signal: AbortSignal }): Promise<SearchResult[]>
}

/** Gives every address of a host name. */
export type Resolver = (hostname: string) => Promise<string[]>

declare module '../kernel/types.ts' {
  interface Services {
    /** Takes the place of the system's resolver in `web_fetch` and the sandbox's proxy. */
    resolver: Resolver
    webSearch: WebSearch
  }
}
