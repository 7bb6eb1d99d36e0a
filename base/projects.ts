import type { Environment } from '../seams/environment.ts'

/** The folders whose `.dsh/` and `.mcp.json` load, outermost first, so that a nearer one overrides. */
export function trustedFolders({ projects }: Environment): string[] {
  return projects.filter(({ trusted }) => trusted).map(({ folder }) => folder)
}

/** The outermost folder whose configuration applies, or the workspace if there is none. */
export function projectRoot(environment: Environment): string {
  return trustedFolders(environment)[0] ?? environment.cwd
}
