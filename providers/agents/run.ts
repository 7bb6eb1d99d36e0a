import { randomUUID } from 'node:crypto'
import { isObject } from '../../base/json.ts'
import type { Collected } from '../../base/process-output.ts'
import { brief } from '../../base/text.ts'
import { DshError, type Injected } from '../../kernel/index.ts'
import type { Delegation, SubagentProvider } from '../../seams/subagents.ts'
import type { Call } from '../../seams/tools.ts'
import { converse } from './converse.ts'
import type { AgentProgram } from './program.ts'

export interface Installation {
  name: string
  program: AgentProgram
  command: string
  args: string[]
  env: Record<string, string>
}

type Host = Injected<'subprocess' | 'fs' | 'secrets' | 'environment'>
type Schema = Delegation['output_schema']

export async function delegate(
  ctx: Host,
  installation: Installation,
  { prompt, output_schema: schema }: Delegation,
  call: Call,
): ReturnType<SubagentProvider['run']> {
  const { name, program } = installation
  const boxed = schema !== undefined && schema.type !== 'object'
  const ran = await execute(ctx, installation, { prompt, output_schema: boxed ? box(schema) : schema }, call)
  const report = program.read(ran.stdout.toString())
  if (report?.usage) call.agent.session.append('usage/extra', { source: name, usage: report.usage })
  if (report?.failure?.signedOut) {
    const fix = `${program.signIn} in ${setting(name)}.env.`
    throw new DshError(
      'subagent-signed-out',
      `${program.title} is not signed in (${brief(report.failure.message, 300)}). ${fix}`,
    )
  }
  if (!report || report.failure || ran.exitCode !== 0) {
    const why = brief(report?.failure?.message ?? lastWords(ran), 1200)
    throw new DshError('subagent-failed', `${program.title} failed: ${why}\nAny changes that it made are still there.`)
  }
  const { id, text, output } = report
  if (!schema) return { id, text }
  return { id, text, output: boxed && isObject(output) ? output.value : output }
}

const setting = (name: string): string => `external-agents.config.${name}`

/** Both programs take only a schema of an object. */
function box({ $schema, $defs, definitions, ...value }: NonNullable<Schema>): Schema {
  return { type: 'object', properties: { value }, required: ['value'], additionalProperties: false, $defs, definitions }
}

function lastWords({ exitCode, stdout, stderr }: Collected): string {
  const end = exitCode === null ? 'it was killed' : exitCode ? `it exited with ${exitCode}` : 'it gave no result'
  return `${end}. ${(stderr.toString().trim() || stdout.toString()).slice(-1000)}`
}

async function execute(ctx: Host, installation: Installation, request: Delegation, call: Call): Promise<Collected> {
  const { name, program, command } = installation
  const env = variablesOf(ctx, installation)
  const files: string[] = []
  async function file(text: string): Promise<string> {
    const path = `/tmp/dsh-${randomUUID()}.json`
    await ctx.fs.write(path, Buffer.from(text), 0o600)
    files.push(path)
    return path
  }
  try {
    const job = { prompt: request.prompt, schema: request.output_schema, mode: call.agent.mode, file }
    const { args, input } = await program.invoke(job)
    const argv = [command, ...installation.args, ...args]
    const ran = await converse(ctx.subprocess, { argv, cwd: ctx.fs.root, env }, input, call.signal)
    if (ran.exitCode !== 126 && ran.exitCode !== 127) return ran
    const fix = `Run \`npm install -g ${program.npmPackage}\`, or correct ${setting(name)}.command.`
    const why = brief(ran.stderr.toString(), 300)
    throw new DshError('subagent-not-installed', `${program.title} is not installed, or cannot start (${why}). ${fix}`)
  } finally {
    await Promise.allSettled(files.map((path) => ctx.fs.remove(path)))
  }
}

function variablesOf(ctx: Host, { name, env }: Installation): Record<string, string> {
  function lookUp(_: string, variable: string, fallback?: string): string {
    // The environment comes first, because `secrets.get` would make a secret of a variable such as HOME.
    const value = ctx.environment.variables[variable] || ctx.secrets.get(variable) || fallback
    if (value !== undefined) return value
    throw new DshError(
      'config-invalid',
      `${setting(name)}.env uses ${variable}, which is not set. Set it, or remove it.`,
    )
  }
  const expand = (value: string): string => value.replace(/\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g, lookUp)
  return Object.fromEntries(Object.entries(env).map(([key, value]) => [key, expand(value)]))
}
