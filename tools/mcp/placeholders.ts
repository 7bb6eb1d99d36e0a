// Fills in the placeholders of a server's entry: variables, an editor's folders, and VS Code's inputs.
import { homedir } from 'node:os'
import { basename, sep } from 'node:path'
import { isObject } from '../../base/json.ts'
import type { Environment, Secrets } from '../../seams/environment.ts'

/** A value that the user must give before a server can start. */
export interface MissingInput {
  id: string
  description?: string
  /** The variable or credential that would hold it. */
  variable: string
}

export interface Sources {
  server: string
  /** The folder that `${workspaceFolder}` stands for. */
  folder: string
  /** The `inputs` that the file declares. */
  inputs: unknown
  variables: Environment['variables']
  secrets: Secrets
}

/** Matches `${...}`, and opencode's `{env:NAME}` and `{file:PATH}`. */
const placeholder = /\$\{([^}]*)\}|\{((?:env|file):[^}]+)\}/g
/** A whole value, or one after `Bearer ` or `--key=`, or the start of a path. Elsewhere it may be meant for a shell. */
const bareVariable = /^(\w+ |[\w-]+=|)\$([A-Za-z_]\w*)(?=$|\/\S*$)/

export class Placeholders {
  readonly missingInputs: MissingInput[] = []
  /** Why other placeholders could not be filled in. */
  readonly problems: string[] = []
  readonly #sources: Sources

  constructor(sources: Sources) {
    this.#sources = sources
  }

  fill(value: unknown): unknown {
    if (typeof value === 'string')
      return value.replace(
        placeholder,
        (whole, inner?: string, bare?: string) => this.#valueOf(inner ?? bare ?? '') ?? whole,
      )
    if (Array.isArray(value)) return value.map((item) => this.fill(item))
    return isObject(value)
      ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.fill(item)]))
      : value
  }

  /** Gemini CLI leaves out the braces. A password may begin with `$` too, so only a variable that is set counts. */
  addBraces(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => this.addBraces(item))
    if (isObject(value))
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.addBraces(item)]))
    const brace = (whole: string, before: string, name: string): string =>
      this.#sources.variables[name] === undefined ? whole : `${before}\${${name}}`
    return typeof value === 'string' ? value.replace(bareVariable, brace) : value
  }

  /** Undefined leaves the text as it is, since it may be meant for a shell. */
  #valueOf(inner: string): string | undefined {
    const { folder, variables } = this.#sources
    if (inner === 'workspaceFolder' || inner === 'workspaceRoot') return folder
    if (inner === 'workspaceFolderBasename') return basename(folder)
    if (inner === 'userHome') return homedir()
    if (inner === 'pathSeparator' || inner === '/') return sep
    if (inner.startsWith('input:')) return this.#input(inner.slice('input:'.length))
    if (/^(config|command|file|workspaceFolder):(?!-)/.test(inner))
      this.problems.push(`dsh cannot fill in ${inner}. Write the value, or a variable as \${NAME}.`)
    const [, name, fallback] = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/s.exec(inner) ?? []
    if (name === undefined) return undefined
    const value = fallback === undefined ? variables[name] : variables[name] || fallback
    if (value !== undefined) return value
    if (name === 'CLAUDE_PROJECT_DIR') return folder
    this.problems.push(`The variable ${name} is not set. Set it, or give a default: \${${name}:-value}.`)
    return undefined
  }

  #input(id: string): string | undefined {
    const { server, inputs, secrets } = this.#sources
    const declared = (Array.isArray(inputs) ? inputs : []).filter(isObject).find((input) => input.id === id)
    // Many files call their input `token`, so the server's name keeps one server's answer from another.
    const variable = `DSH_MCP_${server}_${id}`.toUpperCase().replace(/\W/g, '_')
    const value = secrets.get(variable) ?? declared?.default
    if (typeof value === 'string') return value
    const description = typeof declared?.description === 'string' ? declared.description : undefined
    if (!this.missingInputs.some((input) => input.id === id)) this.missingInputs.push({ id, description, variable })
    return undefined
  }
}
