export interface ApiStatus {
  name: string
  /** The file or URL that it was read from. */
  document: string
  loaded: boolean
  operations: number
  problems: string[]
}

/** The configured OpenAPI documents. There is no such service if there are none. */
export interface OpenApi {
  /** Reads them if need be. */
  status(): Promise<ApiStatus[]>
}

declare module '../kernel/types.ts' {
  interface Services {
    'dsh:openapi': OpenApi
  }
}
