import { CallTree } from '../../../base/call-tree.ts'
import { diffOf, netChanges } from '../../../base/diff.ts'
import { plural } from '../../../base/text.ts'
import { DshError } from '../../../kernel/index.ts'
import type { SlashCommand } from '../../../seams/commands.ts'
import { collectEffects } from '../../../session/changes.ts'
import type { SessionController } from '../../../session/controller.ts'
import { auditOf, stepsOf } from '../../../session/views/audit.ts'
import { inspectCall } from '../../../session/views/inspect.ts'
import { Transcript } from '../../../session/views/transcript.ts'
import { describeUsage } from '../../../session/views/turn-summary.ts'
import { withoutUndone } from '../../../session/views/undone.ts'
import { auditText } from '../audit.ts'
import { plain } from '../plain.ts'
import { stepLines } from '../step.ts'
import type { Needs } from './shared.ts'

export function audit(ctx: Needs): SlashCommand {
  return {
    name: 'audit',
    description: 'show the programs and their calls; /audit N shows one call in full',
    async run(args, { agent: { session }, signal }) {
      // The listing names the flags of `dsh audit`, so they work here too.
      const all = args === '--all'
      const step = args.replace(/^--step\s+/, '')
      const events = session.read()
      const tree = new CallTree(events)
      const whole = auditOf(session.header.id, tree.roots)
      const paint = (text: string): string => plain(text)
      if (step === '' || all) {
        const { changes, gaps } = collectEffects(events, ctx.sessions, tree)
        return { text: auditText(whole, netChanges(changes), { paint, all, gaps }) }
      }
      const steps = stepsOf(whole)
      const call = steps[Number(step) - 1]
      const programs = ctx.get('programs')
      if (!call) throw new DshError('usage', `There is no step ${step}: the session has ${steps.length}.`)
      const scope = programs && (await inspectCall(programs, tree, call.id, signal))
      return { text: stepLines({ call, total: steps.length, ...scope }, paint).join('\n') }
    },
  }
}

export function reviewCommands({ sessions }: Needs, session: SessionController): SlashCommand[] {
  return [
    {
      name: 'diff',
      description: 'show what this session has changed, leaving out what is undone',
      run() {
        const { changes, gaps } = collectEffects(withoutUndone(session.events()), sessions)
        const diffs = netChanges(changes).map(diffOf)
        return { text: [...diffs, ...gaps].join('\n') || 'The session has changed no files.', isDiff: diffs.length > 0 }
      },
    },
    {
      name: 'cost',
      description: "show the session's requests, tokens and cost",
      run() {
        const { history } = session.agent.session
        const requests = history.filter((event) => event.type === 'assistant/message' || event.type === 'usage/extra')
        const { usage, unpriced } = new Transcript(history)
        const totals = `${plural(requests.length, 'request')}, ${describeUsage(usage)}.`
        if (unpriced === 0) return { text: totals }
        const gap =
          usage.cost === undefined ? '' : ` That cost leaves out ${plural(unpriced, 'request')} with no prices.`
        return { text: `${totals}${gap} For the cost, set prices under llm.config.models.` }
      },
    },
  ]
}
