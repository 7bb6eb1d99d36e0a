import { z } from 'zod'
import { describeExpected, describeHeldBack } from '../base/answers.ts'
import { CallTree, sourceOf } from '../base/call-tree.ts'
import { runCodeName } from '../base/calls.ts'
import { cutNote } from '../base/report/cut-notes.ts'
import { fitSections, type Gap } from '../base/report/fit.ts'
import { fencedSection } from '../base/report/sections.ts'
import { isSuspension } from '../base/suspension.ts'
import { DshError, definePlugin, type Injected } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type { ProgramAnswer } from '../seams/events.ts'
import type { Json } from '../seams/json.ts'
import type { Call, CallRequest, Outcome, Programs } from '../seams/tools.ts'
import { type ProgramRun, runProgram } from './live.ts'
import { replayProgram } from './replay.ts'
import { programResult, resultOfProgram, watchForReview } from './result.ts'

type Needs = Injected<'tools' | 'codeRuntime' | 'secrets'>

/** The log has a program's output already, so the call's value holds only the report. */
const runs = new WeakMap<Call, ProgramRun>()

export default definePlugin({
  name: 'run-code',
  inject: ['tools', 'codeRuntime', 'secrets'],
  apply(ctx) {
    watchForReview(ctx)
    ctx.tools.register(ctx, {
      name: runCodeName,
      description: 'Run a TypeScript program against the SDK. You get back what it prints and returns.',
      input: z.object({
        code: z.string().describe('The body of an async function.'),
        texts: z.array(z.string()).optional().describe('Raw strings that the program reads as texts[0], …'),
        description: z.string().optional().describe('What the program does, in a few words, for the user.'),
      }),
      output: programResult,
      composite: true,
      modelOnly: true,
      render: ({ report, heldBack }) => [report, heldBack && describeHeldBack(heldBack)].filter(Boolean).join('\n\n'),
      async run({ code }, { call }) {
        await ctx.tools.refresh(call.agent, call.signal)
        const run = await runProgram(ctx, call, code)
        runs.set(call, run)
        return resultOfProgram(call, code, run, ctx.tools.outputChars)
      },
    })
    ctx.provide('programs', {
      run: (agent, args, signal, options) => dispatch(ctx, agent, args, signal, options),
      resume: (agent, signal) => resume(ctx, agent, signal),
      replay: (record, signal, inspectAt) =>
        replayProgram(ctx.codeRuntime, record, { mask: ctx.secrets.mask, signal, inspectAt }),
    })
  },
})

async function dispatch(
  ctx: Needs,
  agent: Agent,
  args: Json,
  signal: AbortSignal,
  { earlier, byModel }: Pick<CallRequest, 'earlier' | 'byModel'> = {},
): ReturnType<Programs['run']> {
  let call: Call | undefined
  const logged = (made: Call): void => {
    call = made
  }
  const result = await ctx.tools
    .dispatcher(agent)
    .call({ name: runCodeName, args, signal, earlier, byModel, logged })
    .catch((error: unknown) => (isSuspension(error) ? error : Promise.reject(error)))
  agent.session.flush()
  if (result instanceof Error) {
    const message = `${result.message}\nThe program is unfinished. To go on: dsh run --resume ${agent.session.header.id}`
    return { outcome: outcomeOf(ctx, agent, { logs: [], error: { kind: 'aborted', message } }), report: message }
  }
  if (result.error?.code === 'invalid-arguments') throw new DshError('usage', result.error.message)
  const run = (call && runs.get(call)) ?? { logs: [], error: { kind: 'aborted', message: result.error?.message ?? '' } }
  const { answer, heldBack } = programResult.safeParse(result.value).data ?? {}
  const { text } = ctx.tools.render(runCodeName, result, agent)
  return {
    outcome: outcomeOf(ctx, agent, run, answer),
    report: answer ? [text, answerText(answer, result.id, ctx.tools.outputChars)].filter(Boolean).join('\n\n') : text,
    images: result.images,
    remark: heldBack ? describeHeldBack(heldBack) : answer && describeExpected(answer),
  }
}

/** With no model of dsh's own to end a turn, the answer is a part of the report. */
function answerText(answer: ProgramAnswer, callId: number, budget: number): string {
  const describeGap = (gap: Gap): string => cutNote(`${callId}.answer`, gap, budget)
  const text = fitSections([fencedSection('Answer:\n', answer.text)], budget, describeGap)
  return [text, describeExpected(answer)].filter(Boolean).join('\n')
}

async function resume(ctx: Needs, agent: Agent, signal: AbortSignal): ReturnType<Programs['resume']> {
  const programs = new CallTree(agent.session.read()).roots.filter(({ call }) => call.tool === runCodeName)
  let last: Awaited<ReturnType<Programs['resume']>>
  for (const record of programs.filter(({ result }) => !result)) {
    const { outcome, remark } = await dispatch(ctx, agent, record.call.args, signal, { earlier: record })
    last = { outcome, remark, code: sourceOf(record), resumed: true }
  }
  const record = programs.at(-1)
  if (last || !record?.program?.end) return last
  const { answer } = programResult.safeParse(record.result?.data.value).data ?? {}
  const outcome = outcomeOf(ctx, agent, { ...record.program.end, logs: record.program.logs }, answer)
  return { outcome, code: sourceOf(record), resumed: false }
}

function outcomeOf(
  { codeRuntime: { engine } }: Needs,
  agent: Agent,
  { value, error, logs }: ProgramRun,
  answer?: ProgramAnswer,
): Outcome {
  return {
    ok: !error,
    ...(value !== undefined && { value }),
    ...(answer && { answer: answer.text }),
    logs,
    session: agent.session.header.id,
    engine,
    ...(error && { error }),
  }
}
