import { accessSync, constants, existsSync } from 'node:fs'
import { dirname } from 'node:path'
import { blamesInstall } from '../../../base/install.ts'
import { collect } from '../../../base/process-output.ts'
import { trustedFolders } from '../../../base/projects.ts'
import { plural } from '../../../base/text.ts'
import { messageOf } from '../../../kernel/index.ts'
import { start } from '../../../presets/start.ts'
import { skippedForTrust } from '../../../presets/trust.ts'
import { unusedFiles } from '../../../presets/unused-files.ts'
import type { Harness } from '../../../seams/harness.ts'
import { plainJson } from '../../render/plain.ts'
import { painter, print } from '../../render/style.ts'
import { apiFindings } from './doctor-openapi.ts'
import { describeHomeSize } from './home-size.ts'
import { loadedFiles } from './loaded-files.ts'
import { type Flags, interruption } from './shared.ts'
import { presentProblems } from './tools.ts'

/** dsh works in spite of a warning. The text of a warning or a failure says what to do. */
type Verdict = [status: 'ok' | 'warning' | 'failed', text: string]
export type Finding = { name: string; status: Verdict[0]; text: string }
type Check = (harness: Harness, signal: AbortSignal) => Verdict | Promise<Verdict>

const checks: Record<string, Check> = {
  node: () =>
    Number.parseInt(process.versions.node, 10) >= 22
      ? ['ok', process.version]
      : ['warning', `${process.version} cannot run isolated-vm. Install dsh under Node 22 or later.`],
  async engine({ service }, signal) {
    const runtime = service('codeRuntime')
    const { error } = await runtime.run({ code: 'return 1', tools: [], seed: 1, timeZone: 'UTC' }, idleHost, signal)
    if (error) return ['failed', `${error.message} Reinstall dsh, or try another --engine.`]
    return runtime.fallbackReason ? ['warning', `quickjs. ${runtime.fallbackReason}`] : ['ok', runtime.engine]
  },
  async checker({ service }, signal) {
    const refusal = await service('codeRuntime').check(
      'tools.no()',
      'declare const tools: { yes(): Promise<null> }',
      signal,
    )
    return refusal
      ? ['ok', 'refuses a faulty program']
      : ['warning', 'Programs run unchecked. Set code-runtime.check to true; if it is, reinstall dsh.']
  },
  async sandbox({ ctx }) {
    const sandbox = ctx.get('sandbox')
    const problem = sandbox ? await sandbox.problem() : 'No sandbox is configured.'
    if (problem) return ['warning', `${problem} Until then, every command asks first.`]
    const fault = await sandbox?.trial?.()
    return fault ? ['failed', `A trial command in the sandbox went wrong: ${fault}`] : ['ok', 'confines commands']
  },
  async ripgrep({ service }, signal) {
    const search = { pattern: 'x', path: '/dev/null', keep: () => true }
    return service('fs')
      .search(search, signal)
      .then(
        (): Verdict => ['ok', 'searches'],
        (error): Verdict => ['failed', `${messageOf(error)} Reinstall dsh with its optional dependencies.`],
      )
  },
  async git({ service }) {
    const child = await service('subprocess')
      .spawn({ argv: ['git', '--version'], cwd: '/' })
      .catch(() => undefined)
    const version = child && (await collect(child)).stdout.toString().trim()
    return version ? ['ok', version] : ['warning', 'Install git, or recording for undo must copy packed files.']
  },
  async undo({ ctx }) {
    const { problem } = (await ctx.serial('snapshots/check')) ?? { problem: 'the snapshots row is off' }
    if (problem === undefined) return ['ok', 'what shell commands change is recorded']
    return ['warning', `What shell commands change may not be recorded for undo, because ${problem}.`]
  },
  home({ environment: { home } }) {
    const nearest = (path: string): string => (existsSync(path) ? path : nearest(dirname(path)))
    try {
      accessSync(nearest(home), constants.W_OK)
      return ['ok', `${home} takes ${describeHomeSize(home)}`]
    } catch {
      return ['failed', `${home} cannot be written. Set DSH_HOME to a folder that can.`]
    }
  },
  key({ service }) {
    const { model } = service('llm')
    try {
      service('llm').adapter(model)
      return ['ok', `${model} is set up (no request was sent)`]
    } catch (error) {
      return ['warning', `${model}: ${messageOf(error)}`]
    }
  },
  trust({ environment }) {
    const skipped = skippedForTrust(environment)
    if (skipped.length > 0) return ['warning', skipped.join(' ')]
    if (environment.trusted) return ['ok', 'this workspace is trusted']
    const above = trustedFolders(environment)
    return ['ok', above.length > 0 ? `trusted above this workspace: ${above.join(', ')}` : 'nothing here needs it']
  },
  files({ environment, service }) {
    const unused = unusedFiles(environment, service('rows').list())
    return unused.length > 0 ? ['warning', unused.join(' ')] : ['ok', 'no file that is meant for dsh goes unused']
  },
  async rules({ ctx, service }, signal) {
    const policy = ctx.get('dsh:policy')
    if (!policy) return ['warning', 'The built-in policy is off, so its rules were not checked.']
    const agent = await service('agents').create(service('sessions').create())
    try {
      await service('tools').refresh(agent, signal)
      const unmatched = policy.unmatchedRules(agent)
      return unmatched.length > 0 ? ['warning', unmatched.join(' ')] : ['ok', 'no rule names an unknown tool']
    } finally {
      await agent.dispose()
    }
  },
}

const nothing = (): undefined => undefined
const idleHost = {
  call: () => Promise.reject(new Error('This program has no tools.')),
  ...{ output: nothing, storeGet: nothing, storeSet: nothing, woke: nothing, readClock: nothing },
  ...{ caughtUp: nothing, failing: nothing, waitedMs: () => 0 },
}

async function servers({ ctx }: Harness): Promise<Finding[]> {
  const all = (await ctx.get('mcp')?.status()) ?? []
  const unloaded = (await ctx.get('mcp')?.unloaded?.()) ?? []
  if (all.length + unloaded.length === 0) return [{ name: 'mcp', status: 'ok', text: 'no servers are configured' }]
  const findings = all.map(({ name, state, tools, problem, file, ignored = [] }): Finding => {
    if (problem && blamesInstall(problem)) return { name: `mcp ${name}`, status: 'failed', text: problem }
    const fine = state === 'ready' || state === 'disabled'
    const text = fine
      ? `${state}, ${plural(tools, 'tool')}, from ${file}${ignored.length > 0 ? `; ignored: ${ignored.join(', ')}` : ''}`
      : `${problem ?? `It is ${state}.`} Mend or disable it in ${file}`
    return { name: `mcp ${name}`, status: fine ? 'ok' : 'failed', text }
  })
  return [...findings, ...unloaded.map((text): Finding => ({ name: 'mcp', status: 'warning', text }))]
}

/** The tools have been refreshed by the checks before. A server has a finding of its own. */
function toolFindings(harness: Harness): Finding[] {
  const problems = presentProblems(harness).filter((text) => !text.startsWith('MCP server '))
  if (problems.length === 0) return [{ name: 'tools', status: 'ok', text: 'no tool file or saved program is broken' }]
  return problems.map((text) => ({ name: 'tools', status: 'failed', text }))
}

async function examine(flags: Flags): Promise<Finding[]> {
  const signal = interruption()
  const warnings = new Set<string>()
  const harness = await start({ ...flags, onWarning: (text) => void warnings.add(text) }).catch(messageOf)
  if (typeof harness === 'string') return [{ name: 'configuration', status: 'failed', text: harness }]
  const run = async ([name, check]: [string, Check]): Promise<Finding> => {
    const [status, text] = await (async () => check(harness, signal))().catch(
      (error): Verdict => ['failed', messageOf(error)],
    )
    return { name, status, text }
  }
  try {
    return [
      ...(await Promise.all(Object.entries(checks).map(run))),
      ...(await servers(harness)),
      ...(await apiFindings(harness)),
      ...(await loadedFiles(harness, warnings).catch((error): Finding[] => [
        { name: 'loaded', status: 'failed', text: messageOf(error) },
      ])),
      ...toolFindings(harness),
    ]
  } finally {
    await harness.dispose()
  }
}

export async function doctor(flags: Flags): Promise<number> {
  const findings = await examine(flags)
  const paint = painter(process.stdout)
  const marks = { ok: paint('✓', 'green'), warning: paint('!', 'yellow'), failed: paint('✗', 'red') }
  print(
    flags.json
      ? plainJson(findings)
      : findings
          .map(({ name, status, text }) => `${marks[status]} ${paint(name.padEnd(8), 'bold')} ${paint(text)}`)
          .join('\n'),
  )
  return findings.some(({ status }) => status === 'failed') ? 1 : 0
}
