import { diffOf, netChanges } from '../../base/diff.ts'
import { collectEffects } from '../../session/changes.ts'
import type { SessionController } from '../../session/controller.ts'
import { withoutUndone } from '../../session/views/undone.ts'
import { spendingOf } from './budget.ts'
import type { Result } from './results.ts'

type Facts = Pick<Result, 'session' | 'workspace' | 'changed' | 'tokens' | 'cost'>

/** What a task's session has changed and spent. `gaps` says which changes are not known. */
export function changesOf(session: SessionController): Facts & { diff: string; gaps: string[] } {
  const { harness } = session
  const { cwd, remote } = session.agent.session.header
  const events = session.events()
  const { changes, made, gaps } = collectEffects(withoutUndone(events), harness.service('sessions'))
  const net = netChanges(changes)
  const moved = made.flatMap((change) => (change.kind === 'move' ? [change.from, change.to] : []))
  const { tokens, cost } = spendingOf(events)
  return {
    session: events.length > 0 ? session.id : undefined,
    workspace: remote ?? cwd,
    changed: [...new Set([...net.map(({ path }) => path), ...moved])].sort(),
    tokens,
    cost,
    diff: harness.service('secrets').mask(net.map((change) => `${diffOf(change)}\n`).join('')),
    gaps,
  }
}
