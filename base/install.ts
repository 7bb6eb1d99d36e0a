import { codeOf, DshError, messageOf } from '../kernel/index.ts'

const advice = 'This install of dsh is incomplete. Reinstall dsh.'

const isNotFound = (error: unknown): boolean => codeOf(error)?.endsWith('MODULE_NOT_FOUND') ?? false

/**
 * If the error says that a package or a file of dsh itself could not be imported, gives one that says how to mend it.
 * Such a failure is not the fault of the user's files or of a server, and trying again does not help.
 */
export function brokenInstall(error: unknown): DshError | undefined {
  if (!isNotFound(error)) return undefined
  const [cause] = messageOf(error).split('\n')
  return new DshError('install-broken', `${advice} ${cause}`)
}

/** Whether a problem that was kept as text came from `brokenInstall`. */
export function blamesInstall(problem: string | undefined): boolean {
  return problem?.startsWith(advice) ?? false
}

/** For `import(...).catch(...)`, where the import is of dsh's own code or of a package that it depends on. */
export function throwImportFailure(error: unknown): never {
  throw brokenInstall(error) ?? error
}

/** For `import(...).catch(...)`, where the import is of an optional package. `message` says how to install it. */
export function explainMissingPackage(message: string): (error: unknown) => never {
  return (error) => {
    throw isNotFound(error) ? new DshError('config-invalid', message) : error
  }
}
