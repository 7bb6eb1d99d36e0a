// Translates a server's entry from the spelling of another client into dsh's own.
import { isObject } from '../../base/json.ts'

type Fields = Record<string, unknown>

/** Keys with which other clients skip approval or run a helper. Neither carries over. */
const unsupportedKeys = ['trust', 'autoApprove', 'alwaysAllow', 'headersHelper', 'authProviderType']

export function inOwnSpelling(written: Fields): Fields {
  // Continue nests the connection under `transport`, and forms leave unused fields empty.
  const given = withoutEmpty({ ...(isObject(written.transport) && written.transport), ...written })
  const type = given.httpUrl ? 'http' : (given.type ?? given.transportType ?? textOrNothing(given.transport))
  return {
    ...given,
    ...launchOf(given),
    // opencode's `remote` stands for either transport.
    type: type === 'remote' ? undefined : type,
    url: given.url && !given.httpUrl ? given.url : otherUrlOf(given),
    headers: headersOf(given),
    includeTools: given.includeTools ?? given.enabled_tools ?? chosenTools(given.tools),
    excludeTools: given.excludeTools ?? given.disabledTools ?? given.disabled_tools,
    oauth: oauthOf(given),
  }
}

export function unsupportedKeysOf(given: Fields): string[] {
  return unsupportedKeys.filter((key) => (Array.isArray(given[key]) ? given[key].length > 0 : given[key]))
}

/** Beside a command, a key with one of these names is a setting of the server's own. */
function otherUrlOf(given: Fields): unknown {
  if (given.command !== undefined) return given.url
  return given.httpUrl ?? given.serverUrl ?? given.serverURL ?? given.baseUrl ?? given.uri
}

function withoutEmpty(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== ''))
}

/** GitHub Copilot lists the tools to offer, with `*` for all. */
function chosenTools(tools: unknown): unknown {
  const isNames = Array.isArray(tools) && tools.length > 0 && tools.every((name) => typeof name === 'string')
  return isNames && !tools.includes('*') ? tools : undefined
}

/** VS Code writes null for a variable that is not set. */
function withoutUnset(env: unknown): unknown {
  return isObject(env) ? Object.fromEntries(Object.entries(env).filter(([, value]) => value !== null)) : env
}

function launchOf({ command, env, env_vars: passed, ...others }: Fields): Fields {
  const environment = isObject(others.environment) ? others.environment : undefined
  // Zed nests the three in one object.
  if (isObject(command)) return { command: command.path, args: command.args, env: command.env }
  // opencode has one list for the command and its arguments.
  if (Array.isArray(command)) return { command: command[0], args: command.slice(1), env: env ?? environment }
  if (!Array.isArray(passed)) return { env: withoutUnset(env ?? environment) }
  return { env: { ...Object.fromEntries(passed.map((name) => [name, `\${${name}:-}`])), ...(isObject(env) && env) } }
}

/** Codex names the variables that hold a token or a header. */
function headersOf(given: Fields): unknown {
  const { bearer_token_env_var: token, env_http_headers: named } = given
  const headers = given.headers ?? given.http_headers ?? {}
  if (!isObject(headers)) return headers
  const fromVariables = Object.entries(isObject(named) ? named : {}).map(([header, name]) => [header, `\${${name}}`])
  const bearer = typeof token === 'string' && { Authorization: `Bearer \${${token}}` }
  return { ...headers, ...Object.fromEntries(fromVariables), ...bearer }
}

function oauthOf({ oauth, auth }: Fields): Fields | undefined {
  if (isObject(oauth)) return { ...oauth, scopes: oauth.scopes ?? oauth.scope }
  // This is Cursor's form.
  return isObject(auth)
    ? { clientId: auth.CLIENT_ID, clientSecret: auth.CLIENT_SECRET, scopes: auth.scopes }
    : undefined
}

function textOrNothing(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined
}
