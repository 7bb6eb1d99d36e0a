/** A user's source file, bundled. */
export interface Compiled {
  file: string
  /** Named by its content, so the same source gives the same module. */
  bundle: string
  /** The files that it was made from, and the entry files of the packages that it imports. */
  inputs: string[]
}
