// Variables on their way from one program to a later one. code-mode/variables/index.ts explains the whole journey.

/** A JSON primitive stands for itself, and `[n]` for object `n` of the snapshot. Other primitives are tagged. */
export type Slot =
  string | number | boolean | null | [object: number] | [kind: 'undefined'] | [kind: 'number' | 'bigint', text: string]

/**
 * One object. `kind` is the name of its class, or `null` if it has no prototype. `contents` depend on the kind, and
 * `properties` alternates keys and values. `origin` is an index into `Snapshot.origins`.
 */
export type SnapshotObject = [kind: string, contents: Slot[], properties: Slot[], origin?: number]

/** A function that was declared at the top level of a program. */
export interface FunctionSource {
  name: string
  /** A TypeScript expression. */
  source: string
  /** The variables outside it that it names. */
  uses: string[]
  async: boolean
  /** The tool whose result it always returns, such as `bash` or `server.tool`. */
  returns?: string
}

/** Variables that one program held at its end. Objects are listed flat, so that cycles and sharing need nothing more. */
export interface Snapshot {
  values: [name: string, value: Slot][]
  objects: SnapshotObject[]
  /** The contents of an object of kind `Function` are an index into these. */
  functions: FunctionSource[]
  /** Where in the result of which tool an object came from, as a TypeScript type. */
  origins: string[]
}

/** Asks a replay for the values that variables have at its end. */
export interface Collect {
  wanted: string[]
  /** All that no later program has replaced. Those that the wanted ones use, or share an object with, come too. */
  current: string[]
  /** Set if the program was stopped from outside. It then reports at each point that may be its last. */
  cutOff: boolean
}

export interface Collected {
  snapshot: Snapshot
  /** For each variable that was looked at, the variables that its functions use, or why it cannot be carried. */
  verdicts: [name: string, verdict: { uses: string[] } | { problem: string }][]
}

export interface Mention {
  name: string
  line: number
}

/** What the text of a program says about variables. */
export interface ProgramNames {
  /** Its top-level variables and functions. */
  declared: string[]
  /** Names that it assigns without declaring them. */
  assigned: string[]
  /** Names that it uses without declaring them. An optional one is only assigned, or is tested with `typeof`. */
  free: (Mention & { optional: boolean })[]
  /** Uses of a `let` or `const` that are certain to come before its declaration. */
  premature: Mention[]
}

/** What the check is told of a session's variables. Their types are among the declarations. */
export interface KnownVariables {
  /** Those that the program takes over. */
  taken: string[]
  /** Those of them that hold a function, which may change its arguments. */
  functions: string[]
  /** Variables that the program declares again, and that those functions may change. */
  changed: string[]
  /** Others, to suggest for a misspelt name. */
  others: string[]
}
