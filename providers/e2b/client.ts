import type { ConnectionOpts } from 'e2b'
import { explainMissingPackage } from '../../base/install.ts'
import { proxyFor } from '../../base/proxy.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { Environment, Secrets } from '../../seams/environment.ts'

/** What working with E2B needs of a harness. */
export interface Host {
  environment: Environment
  secrets: Secrets
  warn(message: string): void
}

export interface Client {
  sdk: Omit<typeof import('e2b'), 'default'>
  /** For every call of E2B's API. The SDK sends the key to the API alone, and never to a sandbox. */
  options: ConnectionOpts
  /** The error for a call that failed. `action` completes "Cannot". */
  failure(action: string, error: unknown): DshError
}

const oldestNode = '22.19.0'
const requestTimeoutMs = 30_000

/** Why the SDK cannot run on a version of Node, or nothing. */
export function nodeProblem(version = process.versions.node): string | undefined {
  if (version.localeCompare(oldestNode, 'en', { numeric: true }) >= 0) return undefined
  return `The package e2b needs Node ${oldestNode} or newer, and this is Node ${version}. Run dsh on a newer Node.`
}

export async function loadClient({ environment, secrets }: Host): Promise<Client> {
  const problem = nodeProblem()
  if (problem) throw new DshError('config-invalid', problem)
  const sdk = await import('e2b').catch(
    explainMissingPackage('E2B needs a package that is not installed. Install it beside dsh: npm install e2b'),
  )
  const apiKey = secrets.get('E2B_API_KEY')
  if (!apiKey) {
    const fix = `Set E2B_API_KEY in the environment, or in ${environment.home}/credentials.env.`
    throw new DshError('key-missing', `E2B needs a key. ${fix}`)
  }
  // With E2B_DEBUG set, the SDK would skip the API and run the commands through a port of this machine.
  const { apiUrl } = new sdk.ConnectionConfig({ debug: false })
  if (!/^https?:\/\//i.test(apiUrl) || !URL.canParse(apiUrl))
    throw new DshError('config-invalid', "E2B_API_URL or E2B_DOMAIN does not give an http or https URL for E2B's API.")
  const api = new URL(apiUrl)
  return {
    sdk,
    options: { apiKey, debug: false, requestTimeoutMs, proxy: proxyFor(environment.variables, api)?.href },
    failure(action, error) {
      const { code, advice } = diagnose(sdk, error, api)
      return new DshError(code, secrets.mask(`Cannot ${action}: ${reasonOf(error)}. ${advice}`))
    },
  }
}

function diagnose(sdk: Client['sdk'], error: unknown, api: URL): { code: string; advice: string } {
  if (error instanceof sdk.AuthenticationError) return { code: 'config-invalid', advice: 'Check E2B_API_KEY.' }
  if (error instanceof sdk.RateLimitError)
    return { code: 'remote-busy', advice: 'Your E2B plan limits how many sandboxes start and run at once.' }
  if (error instanceof sdk.ServiceBusyError) return { code: 'remote-busy', advice: 'Try again later.' }
  const status = error instanceof sdk.SandboxError ? error.statusCode : undefined
  if (error instanceof sdk.TemplateError || (status !== undefined && status < 500))
    return { code: 'usage', advice: 'Check the template, and that E2B_API_KEY belongs to its team.' }
  return { code: 'remote-unreachable', advice: `Check that E2B can be reached at ${api.host}.` }
}

/** "fetch failed" says nothing without its cause. */
function reasonOf(error: unknown): string {
  const cause = error instanceof TypeError && error.cause ? ` (${messageOf(error.cause)})` : ''
  return `${messageOf(error).replace(/\.$/, '')}${cause}`
}
