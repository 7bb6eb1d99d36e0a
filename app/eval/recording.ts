// A recording holds what a model replied in one run, so that the run can be played again without it.
//
// Requests can overlap, so replies are kept in threads, each in its own order:
//
//   main              the conversation with the user
//   subagent 1        the first subagent to send a request, and so on
//   question 3fa9…    a request without tools, such as that of tools.llm, named by a digest of its text
//
// Replies are verbatim, except that the run's temporary folder is written as {{scratch}}. The ids that
// read_output takes are places in the log, which differ from run to run, so a replay puts its own in their place.
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { z } from 'zod'
import { readJsonFile } from '../../base/user-files.ts'
import { DshError, definePlugin } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { ModelRequest, Reply } from '../../seams/llm.ts'
import { digestOf } from '../batch/task.ts'
import type { ModelStandIn, Outcome } from './attempt.ts'
import { type Counter, withUsage } from './scripted.ts'
import type { Task } from './suite.ts'

const scratchMark = '{{scratch}}'

const recordedReply = z.object({
  thread: z.string(),
  /** How many failed calls the request showed. A replay that shows another number has gone another way. */
  failuresSeen: z.number(),
  /** The ids that the request offered for read_output, in order. */
  outputIds: z.array(z.string()).default([]),
  text: z.string(),
  calls: z.array(z.object({ name: z.string(), args: z.string() })),
  finish: z.enum(['stop', 'calls', 'length', 'refusal']),
})

const recordingSchema = z.object({
  label: z.string(),
  model: z.string(),
  passed: z.boolean(),
  replies: z.array(recordedReply),
})

type RecordedReply = z.infer<typeof recordedReply>
export type Recording = z.infer<typeof recordingSchema>

export function recordingFile(task: Task, preset: string): string {
  return join(task.folder, 'recordings', `${encodeURIComponent(task.name)}.${encodeURIComponent(preset)}.json`)
}

export function readRecording(task: Task, preset: string): Recording | undefined {
  return readJsonFile(recordingFile(task, preset), recordingSchema)
}

/** Notes the replies of the real model, and writes them to `file` whether or not the run succeeds. */
export function recorder(file: string, model: string, scratch: string): ModelStandIn {
  const threadOf = threadNamer(scratch)
  const replies: RecordedReply[] = []
  const plugin = definePlugin({
    name: 'model-recorder',
    apply: (ctx) =>
      ctx.on('llm/stream', async ({ agent, request }, next) => {
        const thread = threadOf(agent, request)
        const reply = await next()
        const words = replaced(reply, scratch, scratchMark)
        const seen = { failuresSeen: failuresIn(request), outputIds: outputIdsIn(request) }
        replies.push({ thread, ...seen, ...words, finish: reply.finish })
        return reply
      }),
  })
  function conclude(outcome: Outcome): Outcome {
    const label = 'Model-written: the replies of a model to the requests of dsh, recorded by dsh eval --record.'
    const recording: Recording = { label, model, passed: outcome.success, replies }
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, `${JSON.stringify(recording, null, 2)}\n`)
    return outcome
  }
  return { plugin, conclude }
}

/** Answers each request with the next reply of its thread. The run fails if it does not go as the recorded one did. */
export function replayer(recording: Recording, counter: Counter, scratch: string): ModelStandIn {
  const threadOf = threadNamer(scratch)
  const unused = [...recording.replies]
  let difference: string | undefined
  function differ(how: string): never {
    difference ??= how
    throw new DshError('script-failed', how)
  }
  function replyTo(agent: Agent, request: ModelRequest): Reply {
    const thread = threadOf(agent, request)
    const recorded = unused.find((reply) => reply.thread === thread)
    if (!recorded) differ(`It needs more requests than the ${recording.replies.length} recorded (thread: ${thread}).`)
    const number = recording.replies.indexOf(recorded) + 1
    const failures = failuresIn(request)
    if (failures !== recorded.failuresSeen)
      differ(`Request ${number} shows ${failures} failed calls, where the model saw ${recorded.failuresSeen}.`)
    unused.splice(unused.indexOf(recorded), 1)
    const { text, calls } = replaced(recorded, scratchMark, scratch)
    const ids = new Map(outputIdsIn(request).map((id, at) => [recorded.outputIds[at], id]))
    const identified = calls.map((call, at) => ({ ...withOutputIds(call, ids), id: `call_${number}_${at}` }))
    return withUsage({ text, reasoning: '', calls: identified, finish: recorded.finish }, request, counter)
  }
  const plugin = definePlugin({
    name: 'recorded-model',
    inject: ['llm'],
    apply(ctx) {
      // An adapter is not told which agent asks, so the listener answers before the request reaches it.
      ctx.llm.register(ctx, 'scripted', { assertReady() {}, stream: () => differ('A request passed the recording.') })
      ctx.on('llm/stream', async ({ agent, request }) => replyTo(agent, request))
    },
  })
  function conclude(outcome: Outcome): Outcome {
    const total = recording.replies.length
    if (unused.length > 0) difference ??= `It used only ${total - unused.length} of the ${total} recorded replies.`
    if (difference) {
      const problem = `The replay differs from the recording, so its figures do not count. ${difference} Record it again.`
      return { ...outcome, success: false, diverged: true, problem }
    }
    if (outcome.success || recording.passed) return outcome
    return { ...outcome, failedAsRecorded: true, problem: `It also failed when it was recorded. ${outcome.problem}` }
  }
  return { plugin, conclude }
}

function threadNamer(scratch: string): (agent: Agent, request: ModelRequest) => string {
  const sessions: string[] = []
  return (agent, { tools, messages }) => {
    if (tools.length === 0) {
      const asked = messages.map(({ text }) => text.replaceAll(scratch, scratchMark))
      return `question ${digestOf(asked).slice(0, 12)}`
    }
    const { id } = agent.session.header
    if (!sessions.includes(id)) sessions.push(id)
    return id === sessions[0] ? 'main' : `subagent ${sessions.indexOf(id)}`
  }
}

type Words = Pick<RecordedReply, 'text' | 'calls'>

function replaced({ text, calls }: Words, from: string, to: string): Words {
  return {
    text: text.replaceAll(from, () => to),
    calls: calls.map(({ name, args }) => ({ name, args: args.replaceAll(from, () => to) })),
  }
}

function outputIdsIn({ messages }: ModelRequest): string[] {
  const offered = messages.flatMap(({ role, text }) =>
    role === 'tool' ? (text.match(/(?<=read_output\(\{ id: ")\d+/g) ?? []) : [],
  )
  return [...new Set(offered)]
}

/** An id stands in quotes, as "12" or "12.3", in the arguments of a direct call or in a program. */
function withOutputIds({ name, args }: Words['calls'][number], ids: Map<unknown, string>): Words['calls'][number] {
  if (name !== 'read_output' && !args.includes('read_output')) return { name, args }
  return { name, args: args.replace(/(?<=["'`])\d+(?=[."'`\\])/g, (id) => ids.get(id) ?? id) }
}

function failuresIn({ messages }: ModelRequest): number {
  return messages.filter((message) => message.role === 'tool' && message.isError).length
}
