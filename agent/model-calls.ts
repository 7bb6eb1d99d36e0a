import { CallTree } from '../base/call-tree.ts'
import { fullName, runCodeName } from '../base/calls.ts'
import { allOf } from '../base/events.ts'
import { didYouMean } from '../base/nearest.ts'
import { brief } from '../base/text.ts'
import type { Agent } from '../seams/agent.ts'
import type { SessionEvents } from '../seams/events.ts'
import type { ModelCall, Reply } from '../seams/llm.ts'
import type { Tools } from '../seams/tools.ts'
import { parseCallArgs } from './history.ts'

type Shown = Omit<SessionEvents['tool/message'], 'modelCallId'>

/** Runs the calls of a reply, and logs an answer to each, in the order of the reply. */
export async function answerCalls(
  tools: Tools,
  agent: Agent,
  reply: Reply,
  signal: AbortSignal,
  resumedFrom?: number,
): Promise<void> {
  const since = resumedFrom === undefined ? [] : agent.session.read()
  const answered = new Set(allOf(since.slice(resumedFrom), 'tool/message').map(({ data }) => data.modelCallId))
  const records = new CallTree(since).roots.filter(({ id }) => id > (resumedFrom ?? 0))
  const offered = tools.offered(agent)
  const dispatcher = tools.dispatcher(agent)

  async function answer(call: ModelCall): Promise<Shown> {
    const earlier = records.find((record) => record.call.modelCallId === call.id)
    const tool = offered.find(({ offer }) => offer.name === call.name)?.tool
    const name = earlier?.call.tool ?? (tool && fullName(tool))
    const args = parseCallArgs(call.args)
    if (!args) return { isError: true, text: unreadable(call, reply) }
    if (!name)
      return {
        isError: true,
        text: notOffered(
          call,
          offered.map(({ offer }) => offer.name),
          dispatcher.tools.map(fullName),
        ),
      }
    const outcome = await dispatcher.call({ name, args, signal, modelCallId: call.id, earlier })
    return { id: outcome.id, ...tools.render(name, outcome, agent), images: outcome.images }
  }

  const open = reply.calls.filter(({ id }) => !answered.has(id))
  for (const [index, result] of (await Promise.allSettled(open.map(answer))).entries()) {
    if (result.status === 'rejected') throw result.reason
    agent.session.append('tool/message', { modelCallId: open[index]?.id ?? '', ...result.value })
  }
}

function unreadable({ args }: ModelCall, { finish }: Reply): string {
  if (finish === 'length')
    return 'Nothing ran: the call was cut off at the output length limit. Send a shorter one, and split large content across calls.'
  return `Nothing ran: the arguments are not a valid JSON object. They began: ${brief(args, 200)}`
}

function notOffered({ name, args }: ModelCall, offered: string[], known: string[]): string {
  if (!offered.includes(runCodeName))
    return `Nothing ran: there is no tool ${name}.${didYouMean(name, offered)} The tools are ${brief(offered.join(', '), 1000)}.`
  const bare = name.replace(/^tools\./, '')
  const example = known.includes(bare)
    ? `return await tools.${bare}(${brief(args, 200)})`
    : 'return await tools.NAME(args)'
  return `Nothing ran: ${name} cannot be called directly. Call run_code, with code such as: ${example}`
}
