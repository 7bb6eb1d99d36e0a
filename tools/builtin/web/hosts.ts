import { rootOf } from '../../../base/calls.ts'
import { allOf } from '../../../base/events.ts'
import { isObject } from '../../../base/json.ts'
import { type Context, DshError } from '../../../kernel/index.ts'
import type { Decision } from '../../../seams/events.ts'
import type { Session } from '../../../seams/session.ts'
import type { Access, Call } from '../../../seams/tools.ts'
import { matchesHost } from './address.ts'

const sessionOf = (call: Call): Session => rootOf(call).agent.session

export function urlOf(args: unknown): URL | undefined {
  const url = isObject(args) ? args.url : undefined
  return typeof url === 'string' && URL.canParse(url) ? new URL(url) : undefined
}

/** Knows which hosts need no question: those in the configuration, and those that the user has approved. */
export class Hosts {
  readonly #allowed: string[]
  /** `access` is given only the arguments, so those that name a known host are marked before policy sees them. */
  readonly #cleared = new WeakSet<object>()
  /** Calls to a new host that await their decision. Others to that host wait, so that it is asked for once. */
  readonly #undecided = new Map<Call, { host: string; decided: Promise<void>; release(): void }>()

  constructor(ctx: Context, allowed: string[]) {
    this.#allowed = allowed
    ctx.on('tools/pre-execute', async (call, next) => {
      const decision = await next()
      const args = decision.args ?? call.args
      const url = call.name === 'web_fetch' ? urlOf(args) : undefined
      if (url && (await this.#knowsInTurn(call, url))) this.#cleared.add(args as object)
      return decision
    })
    ctx.on('tools/result', (call) => this.#release(call))
  }

  access(args: object): Access {
    const host = urlOf(args)?.host
    return { subject: host, ask: this.#cleared.has(args) ? undefined : `${host} is a new host.` }
  }

  /** Call it when a fetch begins. */
  admitted(call: Call, url: URL): void {
    this.#remember(call, url, call.decision)
    this.#release(call)
  }

  async follow(call: Call, from: URL, to: URL): Promise<void> {
    const anyHost = call.agent.mode === 'full-access' || call.decision?.by?.startsWith('allow rule')
    if (anyHost || to.host === from.host || this.#knows(call, to)) return
    const reason = `${from.host} redirects to ${to.host}, a new host.`
    // With the new URL, so that a lasting answer for the first host does not cover this one.
    const decision = await call.agent.ctx.get('approval')?.request({ ...call, args: { url: to.href } }, reason)
    if (decision?.kind !== 'allow')
      throw new DshError('denied', `The redirect to ${to} was denied. ${decision?.reason ?? 'Nobody can approve it.'}`)
    this.#remember(call, to, decision)
  }

  #knows(call: Call, url: URL): boolean {
    const approved = allOf(sessionOf(call).history, 'web/host')
    return matchesHost(this.#allowed, url) || approved.some(({ data }) => data.host === url.host)
  }

  async #knowsInTurn(call: Call, url: URL): Promise<boolean> {
    while (!this.#knows(call, url)) {
      const [, earlier] =
        [...this.#undecided].find(
          ([other, { host }]) => other !== call && host === url.host && sessionOf(other) === sessionOf(call),
        ) ?? []
      if (!earlier) {
        let release = (): void => {}
        const decided = new Promise<void>((resolve) => (release = resolve))
        this.#undecided.set(call, { host: url.host, decided, release })
        return false
      }
      await earlier.decided
    }
    return true
  }

  #remember(call: Call, url: URL, decision?: Decision): void {
    if (decision?.by === 'user (once)' && !this.#knows(call, url))
      sessionOf(call).append('web/host', { host: url.host })
  }

  #release(call: Call): void {
    this.#undecided.get(call)?.release()
    this.#undecided.delete(call)
  }
}
