import { absolutePath, displayPath, isInside } from '../../base/paths.ts'
import { brief } from '../../base/text.ts'
import type { Injected } from '../../kernel/index.ts'
import type { Decision } from '../../seams/events.ts'
import type { Json } from '../../seams/json.ts'
import type { Access, Call, Escalation } from '../../seams/tools.ts'
import { isInPrivateTmp, realPathOf } from '../core/real-path.ts'
import { parseArgs } from '../core/schema.ts'
import { followsModeFlag } from './denial-advice.ts'
import type { GuardedFiles } from './guarded.ts'
import { asksOnlyForHosts, leavesSandbox, withCompanions } from './hosts.ts'
import { describeRule, hostRuling, ordinaryBeside, type Rules, ruling, type Subject } from './rules.ts'

interface Concern {
  reason: string
  sensitive?: boolean
}

/** Decides a call by the rules and the agent's mode. */
export class CallPolicy {
  readonly #ctx: Injected<'fs' | 'environment'>
  readonly #rules: Rules
  readonly #files: GuardedFiles
  readonly #hasRules: boolean

  constructor(ctx: Injected<'fs' | 'environment'>, rules: Rules, files: GuardedFiles) {
    this.#ctx = ctx
    this.#rules = rules
    this.#files = files
    this.#hasRules = rules.allow.length + rules.ask.length + rules.deny.length > 0
  }

  async decide(call: Call, args: Json): Promise<Decision> {
    const { fs } = this.#ctx
    const { mode } = call.agent
    const access = call.tool.access?.(args, call) ?? {}
    const given = access.write ?? access.read
    const real = given === undefined ? undefined : await realPathOf(fs, call, given)
    const paths = real === undefined ? [] : [real, absolutePath(fs.root, given ?? '')]
    const concern =
      mode === 'full-access'
        ? undefined
        : ((await this.#concern(call, access, paths)) ?? (await askedByTool(call, args)))
    const subject: Subject = {
      tool: call.name,
      root: fs.root,
      paths: paths.map((path) => displayPath(fs.root, path)),
      real,
      command: access.command,
      escalates: access.escalate !== undefined,
      sensitive: concern?.sensitive ?? false,
      sensitiveByName: real !== undefined && (await this.#isSensitiveByName(real, concern)),
    }
    const rule = this.#hasRules ? await ruling(this.#rules, subject) : undefined
    const by = rule && `${rule.kind} rule ${describeRule(rule.rule)}`
    if (rule?.kind === 'deny') return { kind: 'deny', by, reason: `The ${by} forbids it.` }
    const byHosts = await this.#decideHosts(call, args, access)
    if (byHosts?.kind === 'deny') return byHosts
    const forbidden = this.#forbidden(call, access, subject)
    if (forbidden) return forbidden
    if (mode === 'full-access') return { kind: 'allow', by: 'mode full-access' }
    // Only the sandbox keeps a command from writing, so without one no rule can vouch for it.
    const unconfined = mode === 'read-only' && access.command !== undefined && (await this.#sandboxProblem())
    if (unconfined) {
      const reason = `The command would run unconfined, which no allow rule permits in mode read-only. ${unconfined}`
      return { kind: 'ask', by: 'mode read-only', reason }
    }
    if (rule?.kind === 'allow') return { kind: 'allow', by }
    if (byHosts && !rule) return byHosts
    const onlyEscalation = access.escalate?.hosts && !rule && !access.ask && !(await this.#sandboxProblem())
    if (concern) return { kind: 'ask', by: onlyEscalation ? 'escalation' : `mode ${mode}`, reason: concern.reason }
    return rule ? { kind: 'ask', by, reason: `The ${by} applies.` } : { kind: 'allow', by: `mode ${mode}` }
  }

  /** Rules on hosts settle a call if they deny one that it names, or allow all that it asks for. */
  async #decideHosts(call: Call, args: Json, { escalate, ask }: Access): Promise<Decision | undefined> {
    if (!escalate?.hosts) return undefined
    const rulings = await Promise.all(escalate.hosts.map((host) => hostRuling(this.#rules, { ...call, args }, host)))
    const found = rulings.find((each) => each?.kind === 'deny') ?? rulings[0]
    const by = found && `${found.kind} rule ${describeRule(found.rule)}`
    if (found?.kind === 'deny') return { kind: 'deny', by, reason: `The ${by} forbids it.` }
    const covered = !ask && asksOnlyForHosts(escalate) && rulings.every((each) => each?.kind === 'allow')
    return covered && !(await this.#sandboxProblem()) ? { kind: 'allow', by } : undefined
  }

  #forbidden({ tool, name, agent }: Call, access: Access, { paths }: Subject): Decision | undefined {
    const inert = tool.readOnly || (tool.composite && !access.ask) || access.harmless
    if (this.#ctx.environment.dryRun && (!inert || access.costly) && access.write === undefined) {
      return {
        kind: 'deny',
        by: 'dry run',
        reason: `This is a dry run, and the effects of ${name} cannot be previewed.`,
      }
    }
    if (agent.mode !== 'read-only' || inert) return undefined
    const { escalate, write, command } = access
    const widens = escalate?.paths?.length || leavesSandbox(escalate)
    if (write === undefined && !widens && command !== undefined) return undefined
    const what = write === undefined ? `${name} may change things` : `It would write ${paths[0]}`
    const advice = followsModeFlag(agent) ? '--mode workspace-write allows changes.' : 'This subagent can only read.'
    return { kind: 'deny', by: 'mode read-only', reason: `${what}, and the mode is read-only. ${advice}` }
  }

  async #concern(call: Call, access: Access, paths: string[]): Promise<Concern | undefined> {
    const { root } = this.#ctx.fs
    const [real] = paths
    const show = (path: string): string => displayPath(root, path)
    const secret = paths.find((path) => this.#files.isSecret(path))
    if (access.write !== undefined) {
      for (const path of new Set(paths)) {
        if (await this.#files.isProtected(path))
          return { reason: `${show(path)} is protected: it can make the host run code.`, sensitive: true }
      }
    }
    if (secret) return { reason: `${show(secret)} is a secret file.`, sensitive: true }
    if (
      real &&
      ![root, ...this.#files.addedFolders].some((folder) => isInside(folder, real)) &&
      !isInPrivateTmp(call, real)
    )
      return { reason: `${real} is outside the workspace.` }
    if (access.ask) return { reason: access.ask }
    if (access.command === undefined) return undefined
    const problem = await this.#sandboxProblem()
    if (problem) return { reason: `The command would run unconfined. ${problem}` }
    return access.escalate && { reason: await this.#describe(access.escalate) }
  }

  /** A protected file may have an ordinary name, as the target of a linked file of configuration has. */
  async #isSensitiveByName(real: string, concern?: Concern): Promise<boolean> {
    const files = this.#files
    if (files.isSecretByName(real)) return true
    return (
      Boolean(concern?.sensitive) && (await files.isProtected(real)) && !(await files.isProtected(ordinaryBeside(real)))
    )
  }

  async #sandboxProblem(): Promise<string | undefined> {
    const sandbox = this.#ctx.get('sandbox')
    return sandbox ? sandbox.problem() : 'No sandbox is configured.'
  }

  async #describe({ reason, network, hosts, expose, paths = [] }: Escalation): Promise<string> {
    const real = await Promise.all(paths.map((path) => this.#ctx.fs.realPath(path)))
    const wants = [
      ...(network ? ['the network'] : []),
      ...withCompanions(hosts ?? []),
      ...(expose ? [`port ${expose} on this machine's loopback`] : []),
      ...real.map((path) => `read and write access to ${path}`),
    ]
    if (hosts && wants.length === 0) wants.push('no host, and stays in the sandbox')
    return `The command asks ${wants.length > 0 ? `for ${wants.join(', ')}` : 'to run outside the sandbox'}: ${brief(reason, 300)}`
  }
}

/** Only a plain `false` spares the question, so that a mistake in the tool's own test does not. */
async function askedByTool(call: Call, args: Json): Promise<Concern | undefined> {
  const { needsApproval = false } = call.tool
  const verdict =
    typeof needsApproval === 'function' ? await needsApproval(await parseArgs({ ...call, args })) : needsApproval
  return verdict === false ? undefined : { reason: `${call.name} asks for approval of this call.` }
}
