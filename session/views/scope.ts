/** The variables at a call, printed and by name, or why there are none. */
export interface Scope {
  variables?: Record<string, string>
  problem?: string
}
