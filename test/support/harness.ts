import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { allOf } from '../../base/events.ts'
import { Runtime } from '../../isolate/host/runtime.ts'
import { settingsSchema } from '../../isolate/settings.ts'
import { definePlugin } from '../../kernel/index.ts'
import { type OpenOptions, openSession } from '../../presets/open-session.ts'
import type { EventType } from '../../seams/events.ts'
import type { ModelRequest, ModelStream, Reply } from '../../seams/llm.ts'
import type { Tool } from '../../seams/tools.ts'
import { perFile } from './per-file.ts'
import type { Place } from './place.ts'

/** Text is a final answer, and `code` a program. */
export type Line = string | { code: string } | { tool: string; args: object } | Partial<Reply>
export type Script = Line[] | ((request: ModelRequest, stream: ModelStream) => Line | Promise<Line>)

export function replyOf(line: Line): Reply {
  const empty: Reply = { text: '', reasoning: '', calls: [], finish: 'stop' }
  const call = (name: string, args: object): Reply => ({
    ...empty,
    finish: 'calls',
    calls: [{ id: '', name, args: JSON.stringify(args) }],
  })
  if (typeof line === 'string') return { ...empty, text: line }
  if ('code' in line) return call('run_code', line)
  return 'tool' in line ? call(line.tool, line.args) : { ...empty, ...line }
}

export interface Options extends Partial<OpenOptions> {
  script?: Script
  tools?: Tool[]
  /** The session to go on with. */
  session?: string
  /** Mounts the code-runtime row as configured. Otherwise the tests of a file share one runtime, which starts once. */
  ownRuntime?: boolean
}

function sharingRuntime({ engine, patch = [], plugins = [] }: Options): Options {
  const runtime = perFile(
    `runtime ${engine}`,
    () => new Runtime(settingsSchema.parse({ engine })),
    (it) => it.dispose(),
  )
  const shared = definePlugin({ name: 'shared-runtime', apply: (ctx) => ctx.provide('codeRuntime', runtime) })
  return { patch: [...patch, join(import.meta.dirname, 'no-runtime.yaml')], plugins: [shared, ...plugins] }
}

/** The real plugins in this process, with a scripted model, for one test. */
export async function open(
  { cwd, home }: Place,
  { script = [], tools = [], plugins = [], session, ownRuntime, ...options }: Options = {},
) {
  const requests: ModelRequest[] = []
  const warnings: string[] = []
  const given = definePlugin({
    name: 'test',
    inject: ['llm', 'tools'],
    apply(ctx) {
      for (const tool of tools) ctx.tools.register(ctx, tool)
      ctx.llm.register(ctx, 'scripted', {
        assertReady() {},
        async stream(_, request, stream) {
          const count = requests.push(request)
          const line = Array.isArray(script) ? script[count - 1] : await script(request, stream)
          if (line === undefined) throw new Error('The script has no reply left.')
          return replyOf(line)
        },
      })
    },
  })
  const onWarning = (message: string) => void warnings.push(message)
  // Most tests look at the messages that they sent themselves. A later patch can turn the briefing on.
  const patch = [join(import.meta.dirname, 'no-briefing.yaml'), ...(options.patch ?? [])]
  const all = { cwd, home, model: 'scripted/model', onWarning, ...options, patch, plugins: [given, ...plugins] }
  const stored = session === undefined ? undefined : { prefix: session }
  const controller = await openSession({ ...all, stored, ...(!ownRuntime && !options.timeout && sharingRuntime(all)) })
  const { harness, agent } = controller
  const close = () => controller.close()
  onTestFinished(close)
  const report = (code: string, signal = new AbortController().signal) =>
    harness.service('programs').run(agent, { code }, signal)
  return {
    controller,
    harness,
    ctx: harness.ctx,
    agent,
    id: agent.session.header.id,
    requests,
    warnings,
    close,
    /** The outcome, and what a model would be told. */
    report,
    run: async (code: string, signal?: AbortSignal) => (await report(code, signal)).outcome,
    logged: <Type extends EventType>(type: Type) => allOf(agent.session.read(), type).map(({ data }) => data),
  }
}
