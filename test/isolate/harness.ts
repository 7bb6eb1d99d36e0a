import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, describe } from 'vitest'
import plugin from '../../isolate/index.ts'
import { createRoot } from '../../kernel/index.ts'
import type { CallResult, CodeRuntime, Engine, Program, ProgramCall, ProgramHost } from '../../seams/code-runtime.ts'
import type { Json } from '../../seams/json.ts'

export const hasIsolatedVm = Number.parseInt(process.versions.node, 10) >= 22

const tools = [{ name: 'echo' }, { name: 'fail' }, { name: 'sleep' }, { name: 'get-page', namespace: 'my web' }]

export async function bootRuntime(config: object) {
  const { ctx, dispose } = createRoot()
  const fiber = ctx.plugin(plugin, config)
  await ctx.settled()
  return { runtime: ctx.get('codeRuntime') as CodeRuntime, fiber, dispose }
}

/** `fail` fails and `sleep` waits for `ms`. Every other tool gives back its arguments. */
async function answer({ tool, args }: ProgramCall, signal: AbortSignal): Promise<CallResult> {
  if (tool.name === 'fail') return { ok: false, error: { code: 'broken', message: 'it broke' } }
  if (tool.name === 'sleep') await sleep((args as { ms: number }).ms, undefined, { signal }).catch(() => {})
  return signal.aborted
    ? { ok: false, error: { code: 'aborted', message: 'aborted' } }
    : { ok: true, json: JSON.stringify(args) }
}

export interface Options extends Partial<Program> {
  host?: Partial<ProgramHost>
  signal?: AbortSignal
}

/** Runs a program, and gives its end with all that the host was told. */
export async function runOn(runtime: CodeRuntime, code: string, { host, signal, ...program }: Options = {}) {
  const seen = {
    calls: [] as ProgramCall[],
    results: [] as CallResult[],
    logs: [] as string[],
    wakes: [] as number[][],
    clock: [] as [number, number][],
    events: [] as string[],
    store: new Map<string, Json | undefined>(),
  }
  const recorder: ProgramHost = {
    async call(call, callSignal) {
      seen.calls.push(call)
      const result = await answer(call, callSignal)
      seen.results.push(result)
      return result
    },
    output: (text) => void seen.logs.push(text),
    storeGet: (key) => seen.store.get(key),
    storeSet: (key, value) => void seen.store.set(key, value),
    woke: (settled) => void seen.wakes.push(settled),
    readClock: (readings) => void seen.clock.push(...readings),
    caughtUp: () => void seen.events.push('caughtUp'),
    failing: () => void seen.events.push('failing'),
    waitedMs: () => 0,
  }
  const whole = { code, tools, seed: 1, timeZone: 'UTC', ...program }
  const end = await runtime.run(whole, { ...recorder, ...host }, signal ?? new AbortController().signal)
  return { ...end, ...seen }
}

export type Run = (code: string, options?: Options) => ReturnType<typeof runOn>

/** Declares a suite once for each engine. Its tests share one runtime, as the programs of a session do. */
export function onEachEngine(title: string, config: object, suite: (run: Run, engine: Engine) => void): void {
  for (const engine of ['isolated-vm', 'quickjs'] as const) {
    const skip = engine === 'isolated-vm' && !hasIsolatedVm
    describe.skipIf(skip)(`${title} on ${engine}${skip ? ' (skipped: it needs Node 22 or later)' : ''}`, () => {
      let booted: ReturnType<typeof bootRuntime> | undefined
      afterAll(async () => (await booted)?.dispose())
      suite(async (code, options) => {
        booted ??= bootRuntime({ engine, ...config })
        return runOn((await booted).runtime, code, options)
      }, engine)
    })
  }
}
