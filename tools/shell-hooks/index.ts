// Runs the user's shell hooks, which are written in Claude Code's format. Only the events that have a hook are listened to.
import { z } from 'zod'
import { canAsk, isRunCode } from '../../base/calls.ts'
import { warningOnce } from '../../base/guidance.ts'
import { isObject } from '../../base/json.ts'
import { displayPath } from '../../base/paths.ts'
import { brief } from '../../base/text.ts'
import { definePlugin } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { Input } from '../../seams/events.ts'
import type { HookAnswer } from './answer.ts'
import { type HookEvent, readHooks } from './config.ts'
import { type Needs, runHook } from './run.ts'
import { describeCall } from './tool-input.ts'
import { reportUnmatchedHooks } from './unmatched.ts'

/** Runs the hooks of an event in order. With `names`, only those whose matcher fits one. */
type Fire = (
  event: HookEvent,
  agent: Agent,
  occasion: { fields: object; names?: string[]; signal?: AbortSignal },
) => Promise<HookAnswer[]>

export default definePlugin({
  name: 'shell-hooks',
  inject: ['fs', 'subprocess', 'environment'],
  config: z.strictObject({
    /** Whether hooks are confined as the agent's commands are. */
    sandbox: z.boolean().default(true),
  }),
  apply(ctx, { sandbox }) {
    const hooks = readHooks(ctx.environment, warningOnce(ctx))
    if (hooks.length === 0) return
    const has = (...events: HookEvent[]): boolean => hooks.some(({ event }) => events.includes(event))
    /** Why a hook on a tool has asked for the turn to end. */
    const stops = new WeakMap<object, string>()

    const fire: Fire = async (event, agent, { fields, names, signal }) => {
      const answers: HookAnswer[] = []
      for (const hook of hooks) {
        if (hook.event !== event || (names && !names.some((name) => hook.matcher.test(name)))) continue
        const answer = await runHook(ctx, { hook, agent, fields, sandbox, signal })
        if (answer.warning) ctx.emit('warning', answer.warning)
        if (answer.stop && event.includes('ToolUse')) stops.set(agent.session, answer.stop)
        answers.push(answer)
      }
      return answers
    }

    reportUnmatchedHooks(ctx, hooks)
    // A hook may look at any file, or format it, so it must not run beside another write.
    if (has('PreToolUse', 'PostToolUse', 'PostToolUseFailure'))
      ctx.on('tools/pre-execute', async (call, next) => {
        await call.order?.alone()
        return next()
      })
    if (has('PreToolUse')) beforeTools(ctx, fire)
    if (has('PostToolUse', 'PostToolUseFailure')) afterTools(ctx, fire)
    if (has('UserPromptSubmit')) onPrompts(ctx, fire)
    if (has('Stop', 'SubagentStop')) onStop(ctx, fire)
    if (has('Notification')) onNotifications(ctx, fire)
    ctx.on('agent/pre-step', async ({ agent, step }, next) => {
      const reason = stops.get(agent.session)
      stops.delete(agent.session)
      return reason && step > 1
        ? { stop: { reason: 'cancelled', message: `A hook ended the turn. ${reason}` } }
        : next()
    })
    ctx.on('setup/list', (entries) => {
      for (const { event, command, file } of hooks)
        entries.push({ kind: 'hook', name: `${event} ${brief(command, 40)}`, file: displayPath(ctx.fs.root, file) })
    })
  },
})

const gather = (answers: HookAnswer[], ...keys: ('block' | 'ask' | 'stop' | 'context')[]): string =>
  answers.flatMap((answer) => keys.flatMap((key) => answer[key] ?? [])).join('\n')

/** A hook can deny, ask or rewrite. Its allow changes nothing, and policy judges the arguments that it leaves. */
function beforeTools(ctx: Needs, fire: Fire): void {
  ctx.on('tools/pre-execute', async (call, next) => {
    const others = await next()
    if (others.kind === 'deny' || isRunCode(call.tool)) return others
    let args = others.args ?? call.args
    const occasion = { ...describeCall(call, args, ctx.fs.root), signal: call.signal }
    const answers = await fire('PreToolUse', call.agent, occasion)
    const denial = gather(answers, 'block', 'stop')
    if (denial) return { kind: 'deny', by: 'shell hook', reason: `A hook blocked it: ${denial}` }
    for (const { updatedInput, context } of answers) {
      if (updatedInput && isObject(args)) args = { ...args, ...updatedInput }
      if (context) call.notes.push(`A hook says: ${context}`)
    }
    const question = gather(answers, 'ask')
    return question ? { kind: 'ask', by: 'shell hook', reason: `A hook asks: ${question}`, args } : { ...others, args }
  })
}

/** The call has had its effect, so what a hook says goes to the model as a note, and the result stands. */
function afterTools(ctx: Needs, fire: Fire): void {
  ctx.on('tools/post-execute', async ({ call }, next) => {
    const outcome = await next()
    if (isRunCode(call.tool) || call.decision?.kind !== 'allow' || call.signal.aborted) return outcome
    const { names, fields } = describeCall(call, call.args, ctx.fs.root)
    const isOk = outcome.status === 'ok'
    const result = isOk ? { tool_response: outcome.value } : { error: outcome.error?.message }
    const occasion = { names, fields: { ...fields, ...result }, signal: call.signal }
    // It rejects only if the turn is cancelled, and the call's result must be logged even then.
    const answers = await fire(isOk ? 'PostToolUse' : 'PostToolUseFailure', call.agent, occasion).catch(() => [])
    const remark = gather(answers, 'block', 'context')
    if (remark) call.notes.push(`A hook says, after ${call.name}: ${remark}`)
    return outcome
  })
}

function onPrompts(ctx: Needs, fire: Fire): void {
  ctx.on('agent/pre-step', async (step, next) => {
    const { agent, signal } = step
    const added: Input[] = []
    for (const { text, source = 'user' } of step.input) {
      if (agent.parent || source !== 'user') continue
      const answers = await fire('UserPromptSubmit', agent, { fields: { prompt: text }, signal })
      const denial = gather(answers, 'block', 'stop')
      if (denial) return { stop: { reason: 'rejected', message: `A hook blocked the message: ${denial}` } }
      const context = gather(answers, 'context')
      if (context) added.push({ source: 'notice', text: `[From the user's hook]\n${context}` })
    }
    const verdict = await next()
    return 'stop' in verdict ? verdict : { input: [...verdict.input, ...added] }
  })
}

function onStop(ctx: Needs, fire: Fire): void {
  /** The sessions whose present turn has gone on because of a hook. */
  const prolonged = new WeakSet<object>()
  const signals = new WeakMap<Agent, AbortSignal>()
  ctx.on('agent/pre-step', ({ agent, step, signal }, next) => {
    if (step === 1) prolonged.delete(agent.session)
    signals.set(agent, signal)
    return next()
  })
  ctx.on('agent/turn-stopping', async (agent) => {
    const fields = { stop_hook_active: prolonged.has(agent.session) }
    const answers = await fire(agent.parent ? 'SubagentStop' : 'Stop', agent, { fields, signal: signals.get(agent) })
    const reason = gather(answers, 'block')
    if (!reason || gather(answers, 'stop')) return undefined
    prolonged.add(agent.session)
    return { text: `[From the user's hook] Do not stop yet.\n${reason}` }
  })
}

/** It follows the log, because a listener to `approval/ask` would count as somebody who can approve. */
function onNotifications(ctx: Needs, fire: Fire): void {
  const agents = new WeakMap<object, Agent>()
  const running = new Set<Promise<unknown>>()
  function notify(agent: Agent, type: string, message: string): void {
    const fields = { message, title: 'dsh', notification_type: type }
    const run = fire('Notification', agent, { fields, names: [type] }).finally(() => running.delete(run))
    running.add(run)
  }
  ctx.on('agent/created', (agent) => void agents.set(agent.session, agent))
  ctx.on('tools/refresh', (agent) => void agents.set(agent.session, agent))
  ctx.on('session/event', ({ type, data }, session) => {
    const agent = agents.get(session)
    if (!agent) return
    if (type === 'approval/asked') notify(agent, 'permission_prompt', `dsh needs your permission. ${data.reason}`)
    if (type === 'turn/end' && !agent.parent && canAsk(agent)) notify(agent, 'idle_prompt', 'dsh waits for your input.')
  })
  ctx.on('agent/closing', async () => void (await Promise.allSettled(running)))
}
