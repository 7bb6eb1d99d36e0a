/** Users' source files that run in the host: tools and plugins. */
export interface Modules {
  /**
   * What `check` makes of a file's default export, or of all its exports.
   * If the file is broken, fails `check`, or has a change that is held, this gives the
   * last good version and records the problem. It throws only if there is none.
   */
  load<Value>(file: string, check: (value: unknown, exports: Record<string, unknown>) => Value): Promise<Value>
  /** The file is not in use any more. */
  forget(file: string): void
  /** Why a file's latest version is not loaded, by file. */
  readonly problems: ReadonlyMap<string, string>
  /** The files with a change by the agent that waits for approval. */
  readonly held: string[]
  /** The files that loaded modules were made from. */
  readonly inputs: string[]
  /** The folders of the packages that they import. These are not bundled, so no earlier version can stand in. */
  readonly packages: string[]
  /** The code that is loaded from a file, and the code that it would give now. */
  compare(file: string): Promise<{ before?: string; after: string; version: string }>
  /** Lets `load` take exactly this version. */
  approve(file: string, version: string): void
  /** Until the result is called, what changes in the workspace counts as the agent's doing. */
  expose(): () => Promise<void>
}

export interface RowState {
  id: string
  use: string
  state: string
  inject: string[]
  layers: string[]
}

/** The configured plugins of a running harness. */
export interface Rows {
  list(): RowState[]
  /** The rows that the latest change to the configuration added or changed, if that change could not be applied. */
  rejected?(): RowState[]
  /** Applies changes to the files of configuration and plugins, unless a call or a request is under way. */
  refresh(): Promise<void>
  /** Sets, or without `source` removes, a layer above all others. It throws and changes nothing if a row fails. */
  layer(name: string, source?: { preset: string } | { rows: Record<string, unknown> }): Promise<void>
}

declare module '../kernel/types.ts' {
  interface Services {
    modules: Modules
    rows: Rows
  }
  interface Events {
    /** Add the files and folders that make the host run code, and so need approval to be changed. */
    'files/protected'(paths: string[]): void
    /** Add the files and folders to watch. They need not exist. */
    'files/watched'(paths: string[]): void
    /** Collects what is wrong at present. Unlike a warning, a problem goes away once it is mended. */
    'problems/present'(problems: string[]): void
    'files/changed'(): void | Promise<void>
    'rows/changed'(): void
  }
}
