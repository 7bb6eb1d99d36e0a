import type { Agent } from './agent.ts'

/** Where and how this harness was started. */
export interface Environment {
  /** The real path of the folder that dsh was started in. */
  cwd: string
  /** The address of the workspace, if it is on another machine. Configuration still comes from `cwd`. */
  remote?: string
  /** The id of the E2B sandbox behind `remote`. For a new session, it is set once the sandbox has started. */
  remoteId?: string
  /** The harness is only looked at and does no work, so no E2B sandbox is started for it. */
  inspectOnly?: boolean
  /** `$DSH_HOME`. */
  home: string
  /** Whether the workspace's own tools, plugins, configuration and servers may load. */
  trusted: boolean
  /** The folders whose `.dsh/` and `.mcp.json` apply if they are trusted, from the repository's root down to `cwd`. */
  projects: { folder: string; trusted: boolean }[]
  /** The folders that `--add-dir` names, which a session remembers. */
  addDirs?: string[]
  /** The real paths of all the folders that are open beside the workspace. They are fixed before any row loads. */
  addedFolders?: string[]
  preset: string
  dryRun: boolean
  /** The id of the one session that this harness serves, if its approvals and saved programs belong to it alone. */
  privateSession?: string
  /** The agent has no tool that looks at the workspace, so the prompt does not speak of one. */
  hidesWorkspace?: boolean
  variables: Readonly<Record<string, string | undefined>>
}

/** The keys that dsh itself uses. */
export interface Secrets {
  /** From the environment, else from the credentials file. From then on the key is masked and scrubbed. */
  get(name: string): string | undefined
  /** Writes a key to the credentials file. It is in use from now on, until dsh exits also in place of the environment's. */
  save?(name: string, key: string): void
  /** Uses a key in this harness alone, in place of any other, and stores it nowhere. */
  use?(name: string, key: string): void
  /** Masks and scrubs a secret that is kept elsewhere, from now on. `name` labels its placeholder. */
  hide?(name: string, value: string): void
  /** Replaces each key with a placeholder that `unmask` reverses while the same key is set. */
  mask(text: string): string
  unmask(text: string): string
  /** How many characters at the end of a text are the beginning of a key. A stream holds them back until more comes. */
  partialKeyLength?(text: string): number
  /** The variables that a child process may have. */
  scrub(variables: Environment['variables']): Record<string, string>
}

/** Something that was loaded from one of the user's files. */
export interface SetupEntry {
  kind: string
  name?: string
  file: string
  /** A sentence on what the file asks for in vain. */
  ignored?: string
}

declare module '../kernel/types.ts' {
  interface Services {
    environment: Environment
    secrets: Secrets
  }
  interface Events {
    /** Something that the user should know, but that stops nothing. */
    warning(message: string): void
    /** Collects what was loaded from where, for `dsh doctor`. */
    'setup/list'(entries: SetupEntry[], agent: Agent): void | Promise<void>
  }
}
