import { describeHeldBack } from '../base/answers.ts'
import { CallTree } from '../base/call-tree.ts'
import { fullName, runCodeName } from '../base/calls.ts'
import { allOf, lastOf } from '../base/events.ts'
import { isObject } from '../base/json.ts'
import { didYouMean } from '../base/nearest.ts'
import { brief } from '../base/text.ts'
import type { Agent } from '../seams/agent.ts'
import type { CallOutcome, ProgramAnswer, SessionEvents } from '../seams/events.ts'
import type { ModelCall, Reply } from '../seams/llm.ts'
import type { Tools } from '../seams/tools.ts'
import { parseCallArgs } from './history.ts'

type Shown = Omit<SessionEvents['tool/message'], 'modelCallId'>

/**
 * Runs the calls of a reply, and logs an answer to each, in the order of the reply. Gives the turn's answer if a
 * program gave one that stands.
 */
export async function answerCalls(
  tools: Tools,
  agent: Agent,
  reply: Reply,
  signal: AbortSignal,
  resumedFrom?: number,
): Promise<ProgramAnswer | undefined> {
  const since = resumedFrom === undefined ? [] : agent.session.read()
  const answered = new Set(allOf(since.slice(resumedFrom), 'tool/message').map(({ data }) => data.modelCallId))
  const records = new CallTree(since).roots.filter(({ id }) => id > (resumedFrom ?? 0))
  const offered = tools.offered(agent)
  const dispatcher = tools.dispatcher(agent)

  async function answer(call: ModelCall): Promise<Shown> {
    const earlier = records.find((record) => record.call.modelCallId === call.id)
    const tool = offered.find(({ offer }) => offer.name === call.name)?.tool
    const args = parseCallArgs(call.args)
    if (!args) return { isError: true, text: unreadable(call, reply) }
    const wanted = tool ? { name: fullName(tool), args } : agent.ctx.bail('tools/unoffered', agent, call.name, args)
    const made = earlier ? { name: earlier.call.tool, args: earlier.call.args } : wanted
    if (!made) {
      const names = offered.map(({ offer }) => offer.name)
      return { isError: true, text: notOffered(call, names, dispatcher.tools.map(fullName)) }
    }
    const outcome = await dispatcher.call({ ...made, signal, modelCallId: call.id, earlier })
    const shown = { id: outcome.id, ...tools.render(made.name, outcome, agent), images: outcome.images }
    return made.name === runCodeName ? withAnswer(shown, outcome, agent, reply) : shown
  }

  const open = reply.calls.filter(({ id }) => !answered.has(id))
  for (const [index, result] of (await Promise.allSettled(open.map(answer))).entries()) {
    if (result.status === 'rejected') throw result.reason
    agent.session.append('tool/message', { modelCallId: open[index]?.id ?? '', ...result.value })
  }
  return reply.calls.length === 1 ? lastOf(agent.session.history, 'tool/message')?.data.answer : undefined
}

/** A program's answer ends the turn, unless the model has something to read first. */
function withAnswer(shown: Shown, outcome: CallOutcome, agent: Agent, reply: Reply): Shown {
  const answer = isObject(outcome.value) ? (outcome.value.answer as ProgramAnswer | undefined) : undefined
  if (!answer) return shown
  const obstacle = obstacleToAnswer(outcome, agent, reply)
  const ending = obstacle ? describeHeldBack(obstacle) : 'The answer was given to the user.'
  return { ...shown, text: [shown.text, ending].filter(Boolean).join('\n\n'), ...(!obstacle && { answer }) }
}

function obstacleToAnswer({ images, notes }: CallOutcome, agent: Agent, reply: Reply): string | undefined {
  if (reply.calls.length > 1) return 'the step has other calls'
  if (images?.length) return 'an image waits for you'
  if (notes?.length) return 'a note waits for you'
  // A subagent's report goes straight into the log.
  const last = agent.session.history.findLast(({ type }) => type === 'user/message' || type === 'assistant/message')
  return agent.hasInput || last?.type === 'user/message' ? 'a new message waits for you' : undefined
}

function unreadable({ args }: ModelCall, { finish }: Reply): string {
  if (finish === 'length')
    return 'Nothing ran: the call was cut off at the output length limit. Send a shorter one, and split large content across calls.'
  return `Nothing ran: the arguments are not a valid JSON object. They began: ${brief(args, 200)}`
}

function notOffered({ name }: ModelCall, offered: string[], known: string[]): string {
  if (!offered.includes(runCodeName))
    return `Nothing ran: there is no tool ${name}.${didYouMean(name, offered)} The tools are ${brief(offered.join(', '), 1000)}.`
  return `Nothing ran: there is no tool ${name}.${didYouMean(name, known)} Call run_code, with code such as: return await tools.NAME(args)`
}
