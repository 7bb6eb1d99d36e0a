import { z } from 'zod'
import { CallTree, sourceOf } from '../base/call-tree.ts'
import { runCodeName } from '../base/calls.ts'
import { DshError, definePlugin, type Injected } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type { Json } from '../seams/json.ts'
import type { CallRecord } from '../seams/records.ts'
import type { Call, CallRequest, Outcome, Programs } from '../seams/tools.ts'
import { type ProgramRun, runProgram } from './live.ts'
import { replayProgram } from './replay.ts'
import { report } from './report.ts'
import { storeOf } from './store.ts'

type Needs = Injected<'tools' | 'codeRuntime' | 'secrets'>

/** The log has a program's output already, so the call's value holds only the report. */
const runs = new WeakMap<Call, ProgramRun>()

export default definePlugin({
  name: 'run-code',
  inject: ['tools', 'codeRuntime', 'secrets'],
  apply(ctx) {
    ctx.tools.register(ctx, {
      name: runCodeName,
      description: 'Run a TypeScript program against the SDK. You get back what it prints and returns.',
      input: z.object({
        code: z.string().describe('The body of an async function.'),
        description: z.string().optional().describe('What the program does, in a few words, for the user.'),
      }),
      output: z.object({ ok: z.boolean(), report: z.string() }),
      composite: true,
      modelOnly: true,
      render: (value) => value.report,
      async run({ code }, { call }) {
        const { id, agent } = call
        await ctx.tools.refresh(agent, call.signal)
        const run = await runProgram(ctx, call, code)
        runs.set(call, run)
        const calls = (): CallRecord[] => new CallTree(agent.session.read(id)).byId.get(id)?.children ?? []
        const stored = (): string[] => [...storeOf(agent.session)].flatMap(([key, { seq }]) => (seq > id ? key : []))
        return { ok: !run.error, report: report(run, { id, code, calls, stored, length: ctx.tools.outputChars }) }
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
  const result = await ctx.tools.dispatcher(agent).call({ name: runCodeName, args, signal, earlier, byModel, logged })
  agent.session.flush()
  if (result.error?.code === 'invalid-arguments') throw new DshError('usage', result.error.message)
  const run = (call && runs.get(call)) ?? { logs: [], error: { kind: 'aborted', message: result.error?.message ?? '' } }
  return {
    outcome: outcomeOf(ctx, agent, run),
    report: ctx.tools.render(runCodeName, result, agent).text,
    images: result.images,
  }
}

async function resume(ctx: Needs, agent: Agent, signal: AbortSignal): ReturnType<Programs['resume']> {
  const programs = new CallTree(agent.session.read()).roots.filter(({ call }) => call.tool === runCodeName)
  let last: Awaited<ReturnType<Programs['resume']>>
  for (const record of programs.filter(({ result }) => !result)) {
    const { outcome } = await dispatch(ctx, agent, record.call.args, signal, { earlier: record })
    last = { outcome, code: sourceOf(record), resumed: true }
  }
  const record = programs.at(-1)
  if (last || !record?.program?.end) return last
  const outcome = outcomeOf(ctx, agent, { ...record.program.end, logs: record.program.logs })
  return { outcome, code: sourceOf(record), resumed: false }
}

function outcomeOf({ codeRuntime: { engine } }: Needs, agent: Agent, { value, error, logs }: ProgramRun): Outcome {
  return {
    ok: !error,
    ...(value !== undefined && { value }),
    logs,
    session: agent.session.header.id,
    engine,
    ...(error && { error }),
  }
}
