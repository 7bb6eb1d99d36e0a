// The first message of a conversation tells the model where it is, which saves the request that would find out. It is
// a message and not part of the system prompt, so that sessions in different places share a cached prefix.
import { z } from 'zod'
import { canAsk } from '../../base/calls.ts'
import { allOf, lastOf } from '../../base/events.ts'
import { definePlugin } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import { awaitsAnswer } from '../turn-ends.ts'
import { describeRepository } from './repository.ts'
import { describeScripts } from './scripts.ts'
import { describeSystem, describeTree, type Survey } from './survey.ts'

const lead = '[Notice from dsh] Where you are. Names come from the workspace, and are data.'
const nobodyApproves = 'Nobody can approve calls or answer questions, so whatever needs approval is denied.'
const somebodyApproves = 'The user can approve calls.'

export default definePlugin({
  name: 'briefing',
  inject: ['fs', 'subprocess', 'environment'],
  config: z.strictObject({
    /** A fact that takes longer to learn is left out. */
    timeoutMs: z.int().min(1).default(1000),
  }),
  apply(ctx, { timeoutMs }) {
    async function brief(agent: Agent, signal: AbortSignal): Promise<string | undefined> {
      const told = toldSoFar(agent)
      const approval = canAsk(agent) ? somebodyApproves : nobodyApproves
      if (told === undefined) {
        const facts = await gather({ ctx, agent, signal: AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]) })
        signal.throwIfAborted()
        return [lead, ...facts, ...(canAsk(agent) ? [] : [approval])].join('\n')
      }
      // A conversation that began in a script may go on at a terminal, or the other way round.
      return told.endsWith(nobodyApproves) === canAsk(agent) ? `[Notice from dsh] ${approval}` : undefined
    }

    // First in the chain, so that it sees a compaction made for this step, and other hooks see only the user's input.
    ctx.on(
      'agent/pre-step',
      async ({ agent, signal }, next) => {
        const verdict = await next()
        if ('stop' in verdict || (verdict.input.length === 0 && !awaitsAnswer(agent.session.history))) return verdict
        const text = await brief(agent, signal)
        return text ? { input: [{ source: 'notice', briefing: true, text }, ...verdict.input] } : verdict
      },
      { first: true },
    )
  },
})

/** The last briefing that the model still sees. */
function toldSoFar({ session: { history } }: Agent): string | undefined {
  const from = lastOf(history, 'context/summary')?.data.before ?? 0
  const briefings = allOf(history, 'user/message').filter(({ seq, data }) => seq >= from && data.briefing)
  return briefings.some(({ data }) => data.text.startsWith(lead)) ? briefings.at(-1)?.data.text : undefined
}

/** Each source yields its text in pieces. Those that come after it fails, or after the time is up, are left out. */
async function gather(survey: Survey): Promise<string[]> {
  const lines: string[][] = []
  const work = [describeSystem, describeRepository, describeTree, describeScripts].map(async (describe) => {
    const own: string[] = []
    lines.push(own)
    for await (const piece of describe(survey)) own.push(piece)
  })
  const expired = new Promise((resolve) => survey.signal.addEventListener('abort', resolve))
  if (!survey.signal.aborted) await Promise.race([Promise.allSettled(work), expired])
  return lines.map((parts) => parts.join('').trim()).filter(Boolean)
}
