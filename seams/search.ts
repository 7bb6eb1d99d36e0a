export interface SearchResult {
  title: string
  url: string
  snippet: string
}

export interface WebSearch {
  /** At most `count` results, best first. */
  search(query: string, options: { count: number; signal: AbortSignal }): Promise<SearchResult[]>
}

declare module '../kernel/types.ts' {
  interface Services {
    webSearch: WebSearch
  }
}
