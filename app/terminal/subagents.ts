import { CallTree } from '../../base/call-tree.ts'
import type { CallRecord } from '../../seams/records.ts'
import type { SessionController } from '../../session/controller.ts'

/** The calls of a session's subagents. Those at work are followed, and earlier ones are read from their logs. */
export class SubagentCalls {
  readonly #session: SessionController
  readonly #trees = new Map<string, CallTree>()
  readonly #followed = new Set<string>()

  constructor(session: SessionController) {
    this.#session = session
    session.harness.ctx.on('session/event', (event, from) => {
      const { id, parent } = from.header
      if (!parent) return
      if (this.#followed.has(id)) this.#trees.get(id)?.add(event)
      else this.#trees.set(id, new CallTree([...from.read().filter(({ seq }) => seq < event.seq), event]))
      this.#followed.add(id)
    })
  }

  /** What the subagent did for this call. One that is kept may have worked for other calls too. */
  under({ session, sessionFrom = 0, result }: CallRecord): CallRecord[] {
    if (session === undefined) return []
    const tree = this.#trees.get(session) ?? this.#read(session)
    this.#trees.set(session, tree)
    return tree.roots.filter(({ id, time }) => id > sessionFrom && time <= (result?.time ?? Infinity))
  }

  #read(id: string): CallTree {
    try {
      return new CallTree(this.#session.harness.service('sessions').read(id).events)
    } catch {
      // The log of a subagent may have been deleted. Its call is then shown alone.
      return new CallTree([])
    }
  }
}
