// Decides where a sandboxed command may connect. A name is looked up only once it is granted, because a lookup
// itself carries data out. The addresses that were checked are then handed to the proxy, which connects to no other.
import { isIP } from 'node:net'
import { rootOf } from '../../base/calls.ts'
import { coversHost } from '../../base/hosts.ts'
import { DshError, type Injected } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { Decision } from '../../seams/events.ts'
import type { Destination, NetworkLink, Route } from '../../seams/subprocess.ts'
import type { Call } from '../../seams/tools.ts'
import { privateRange, systemResolver } from '../builtin/web/address.ts'
import { describeDestination, withCompanions } from './hosts.ts'
import { describeRule, hostRuling, type Rules } from './rules.ts'

/** In the sandbox `localhost` is the session's own, so the user's machine needs another name. */
const hostMachine = 'host.dsh.internal'

export class NetworkPolicy {
  readonly #ctx: Injected<'fs'>
  readonly #rules: Rules
  readonly #returned = new WeakSet<Call>()
  /** Refusals that came after their call had returned, as those of a job do. They go with the agent's next result. */
  readonly #lateNotes = new WeakMap<Agent, string[]>()

  constructor(ctx: Injected<'fs'>, rules: Rules) {
    this.#ctx = ctx
    this.#rules = rules
    ctx.on('tools/post-execute', ({ call }, next) => {
      this.#returned.add(call)
      call.notes.push(...(this.#lateNotes.get(call.agent)?.splice(0) ?? []))
      return next()
    })
  }

  linkFor(call: Call, warn: NetworkLink['warn']): NetworkLink {
    const { escalate } = call.tool.access?.(call.args) ?? {}
    const granted = withCompanions(escalate?.hosts ?? [])
    const routes = new Map<string, Promise<Route>>()
    const route = (destination: Destination, signal: AbortSignal): Promise<Route> => {
      const key = `${destination.hostname}:${destination.port}`
      const known = routes.get(key) ?? this.#route(call, destination, granted, signal)
      routes.set(key, known)
      // A name that has no address now may have one at the next try.
      void known.then(
        ({ addresses }) => addresses.length > 0 || routes.delete(key),
        () => {},
      )
      return known
    }
    return { session: rootOf(call).agent.session, route, expose: escalate?.expose, warn }
  }

  async #route(call: Call, destination: Destination, granted: string[], signal: AbortSignal): Promise<Route> {
    const literal = destination.hostname.replace(/^\[|\]$/g, '')
    const settle = (decision: Decision): void => this.#settle(call, destination, decision)
    // Nobody is asked about an address that would be refused anyway.
    const early = isIP(literal) ? await this.#refusal(call, destination, [literal]) : undefined
    const decision = early ?? (await this.#decide(call, destination, granted, signal))
    if (decision.kind !== 'allow') settle(decision)
    const addresses = isIP(literal) ? [literal] : await this.#resolve(literal)
    settle((await this.#refusal(call, destination, addresses)) ?? decision)
    const ranges = await Promise.all(addresses.map((address) => privateRange(address)))
    return { addresses, isPrivate: ranges.some(Boolean) }
  }

  async #resolve(hostname: string): Promise<string[]> {
    if (hostname === hostMachine) return ['127.0.0.1']
    return (this.#ctx.get('resolver') ?? systemResolver)(hostname).catch(() => [])
  }

  async #decide(call: Call, destination: Destination, granted: string[], signal: AbortSignal): Promise<Decision> {
    const host = `${destination.hostname}:${destination.port}`
    const found = await hostRuling(this.#rules, call, host)
    const by = found && `${found.kind} rule ${describeRule(found.rule)}`
    if (found?.kind === 'deny') return { kind: 'deny', by, reason: `The ${by} forbids it.` }
    if (found?.kind === 'allow') return { kind: 'allow', by }
    if (granted.some((pattern) => coversHost(pattern, host))) return { kind: 'allow', by: call.decision?.by }
    const hosts = withCompanions([describeDestination(destination)])
    const reason = `The command wants to reach ${hosts.join(', ')}.`
    const decision = await call.agent.ctx.get('approval')?.request(call, reason, { reaching: { hosts, signal } })
    if (decision?.kind === 'allow') granted.push(...hosts.slice(1))
    return decision ?? { kind: 'deny', by: 'nobody', reason: 'Nobody can approve it.' }
  }

  /** One address that is refused refuses them all. */
  async #refusal(call: Call, destination: Destination, addresses: string[]): Promise<Decision | undefined> {
    const { default: ipaddr } = await import('ipaddr.js')
    const { hostname, port } = destination
    const opening = this.#rules.allow.filter((rule) => rule.private || rule.host?.split(':')[0] === 'localhost')
    const byName = await hostRuling({ allow: opening, ask: [], deny: [] }, call, `${hostname}:${port}`)
    const exact = this.#rules.allow.filter(({ host }) => !host?.startsWith('*'))
    for (const given of addresses) {
      const address = ipaddr.process(given).toString()
      const host = `${isIP(address) === 6 ? `[${address}]` : address}:${port}`
      const found = await hostRuling({ allow: exact, ask: [], deny: this.#rules.deny }, call, host)
      const by = found && `${found.kind} rule ${describeRule(found.rule)}`
      if (found?.kind === 'deny') return { kind: 'deny', by, reason: `The ${by} forbids it.` }
      const range = await privateRange(address)
      if (!range || found || byName) continue
      const rule = describeRule({ host: describeDestination(destination), private: true })
      const reason = `It is at a private address, ${address} (${range}). To allow it, add to policy.config.allow: ${rule}`
      return { kind: 'deny', by: 'guard', reason }
    }
    return undefined
  }

  /** Logs the decision. A refusal is told to the model, and thrown. */
  #settle(call: Call, destination: Destination, decision: Decision): void {
    call.agent.session.append('shell/host', {
      call: call.id,
      host: destination.hostname,
      port: destination.port,
      decision,
    })
    if (decision.kind === 'allow') return
    const note = `The sandbox refused a connection to ${describeDestination(destination)}. ${decision.reason}`
    if (this.#returned.has(call)) this.#lateNotes.set(call.agent, [...(this.#lateNotes.get(call.agent) ?? []), note])
    else call.notes.push(note)
    throw new DshError('denied', note)
  }
}
