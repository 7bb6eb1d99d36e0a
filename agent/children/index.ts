import { allOf, lastOf } from '../../base/events.ts'
import { perSession } from '../../base/sessions.ts'
import { DshError, definePlugin, type Injected } from '../../kernel/index.ts'
import type { Session, SessionHeader } from '../../seams/session.ts'
import type { Delivery, SubagentProvider } from '../../seams/subagents.ts'
import type { Call } from '../../seams/tools.ts'
import { equip } from './equip.ts'
import { work } from './work.ts'

type Needs = Injected<'subagents' | 'agents' | 'sessions' | 'tools' | 'prompt'>

/** Subagents that are dsh's own agents. One lives only as long as a call: between calls, its log is all there is. */
export default definePlugin({
  name: 'child-agents',
  inject: ['subagents', 'agents', 'sessions', 'tools', 'prompt'],
  apply(ctx) {
    const parents = new WeakMap<Session, Session>()
    const changedBy = perSession(() => new Set<string>())
    // The entry in the parent's log is an event too, so usage rises to the top.
    ctx.on('session/event', ({ type, data }, session) => {
      const parent = parents.get(session)
      if (parent && type === 'file/change' && !data.uncertain) changedBy(session).add(data.path)
      if (parent && type === 'subagent/changed') for (const path of data.paths) changedBy(session).add(path)
      if (!parent || (type !== 'assistant/message' && type !== 'usage/extra') || !data.usage) return
      parent.append('usage/extra', { source: `subagent ${session.header.id}`, usage: data.usage })
      parent.flush()
    })

    async function attend(session: Session, text: string, call: Call, interrupt?: AbortSignal): Promise<Delivery> {
      const terms = lastOf(session.history, 'subagent/start')?.data ?? {}
      const { mode } = call.agent
      const model = terms.role?.model ?? call.agent.model
      const from = call.earlier?.sessionFrom ?? link(session, call)
      parents.set(session, call.agent.session)
      const child = await ctx.agents.create(session, { parent: call, model, mode, only: terms.tools })
      try {
        equip(ctx, child, call, terms, from)
        const delivery = await work(child, text, from, call.signal, interrupt)
        if (!terms.output_schema || delivery.interrupted || delivery.output !== undefined) return delivery
        throw new DshError(
          'subagent-output',
          `Subagent ${delivery.id} ended without an output that fits output_schema.`,
        )
      } finally {
        await child.dispose()
        const paths = [...changedBy(session)]
        if (paths.length > 0) call.agent.session.append('subagent/changed', { paths })
      }
    }

    const provider = (description: string, begin: (call: Call) => Session): SubagentProvider => ({
      description,
      supports: ['output_schema', 'tools', 'max_depth', 'continuable'],
      run({ prompt, ...terms }, call) {
        if (call.earlier?.session) return attend(ctx.sessions.open(call.earlier.session), prompt, call)
        const session = begin(call)
        session.append('subagent/start', terms)
        return attend(session, prompt, call)
      },
      send: (id, message, call, interrupt) => attend(ctx.sessions.open(id), message, call, interrupt),
    })
    ctx.subagents.register(
      ctx,
      'spawn',
      provider('It sees only the prompt.', (call) => ctx.sessions.create(parentOf(call))),
    )
    ctx.subagents.register(
      ctx,
      'fork',
      provider('It also sees your finished turns.', (call) => fork(ctx, call)),
    )
  },
})

const parentOf = ({ agent, id }: Call): Pick<SessionHeader, 'parent'> => ({
  parent: { session: agent.session.header.id, call: id },
})

function fork({ sessions }: Needs, call: Call): Session {
  const { session } = call.agent
  const end = lastOf(session.history, 'turn/end')
  if (!end) return sessions.create(parentOf(call))
  // An undo or a compaction before the next turn belongs to the finished ones.
  const next = allOf(session.history, 'turn/start').find(({ seq }) => seq > end.seq)
  session.flush()
  return sessions.fork(session.header.id, next ? next.seq - 1 : end.seq, parentOf(call))
}

/** Names the child in its parent's log. Gives the event after which the child works for this call. */
function link(session: Session, { agent, id }: Call): number {
  const from = session.history.at(-1)?.seq ?? 0
  // In this order, and before any work: after a power cut, resume must find the child and not start a second one.
  session.sync()
  agent.session.append('tool/session', { call: id, session: session.header.id, from })
  agent.session.sync()
  return from
}
