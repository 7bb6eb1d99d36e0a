import { netChanges } from '../../base/diff.ts'
import { brief } from '../../base/text.ts'
import { collectEffects } from '../../session/changes.ts'
import type { SessionController } from '../../session/controller.ts'
import { withoutUndone } from '../../session/views/undone.ts'
import { spendingOf } from './budget.ts'
import { patchOf } from './patch.ts'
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
  const { patch, omitted } = patchOf(net)
  const omissions = [...new Set([...omitted, ...moved])]
  if (omissions.length > 0)
    gaps.push(`The diff leaves out what is binary, large or ignored: ${brief(omissions.join(', '), 300)}`)
  return {
    session: events.length > 0 ? session.id : undefined,
    workspace: remote ?? cwd,
    changed: [...new Set([...net.map(({ path }) => path), ...moved])].sort(),
    tokens,
    cost,
    diff: harness.service('secrets').mask(patch),
    gaps,
  }
}
