import { join } from 'node:path'
import pLimit from 'p-limit'
import { z } from 'zod'
import { canAsk, lineage, rootOf } from '../../base/calls.ts'
import { notUnderstood } from '../../base/hook-answers.ts'
import { displayPath } from '../../base/paths.ts'
import { perSession, privateFolder } from '../../base/sessions.ts'
import { isSuspension } from '../../base/suspension.ts'
import { lineOf } from '../../base/text.ts'
import { readJsonFile, writeJsonFile } from '../../base/user-files.ts'
import { codeOf, definePlugin, type Injected, messageOf } from '../../kernel/index.ts'
import type { Answer, Decision } from '../../seams/events.ts'
import type { Approval, Call, Question } from '../../seams/tools.ts'
import { locatePath } from '../core/real-path.ts'
import { adviceFor } from './denial-advice.ts'
import { literalGlob, type Rule } from './rules.ts'
import { entriesFor, type Grant, isKept, type Keepable, keepableFor, scopesOf } from './saved-approvals.ts'

type RequestOptions = NonNullable<Parameters<Approval['request']>[2]>

const saved = z.array(z.record(z.string(), z.unknown()))

const fileChanged = 'The file changed while you were asked, so the change is now another.'

export default definePlugin({
  name: 'approval',
  inject: ['environment', 'fs'],
  apply(ctx) {
    const approvals = new Approvals(ctx)
    ctx.provide('approval', approvals)
    ctx.on('fs/opened', (tool, path) => approvals.isKeptFor(tool, path) || undefined)
  },
})

/** Puts each session's questions to its user one at a time, and remembers the answers that last. */
class Approvals implements Approval {
  readonly #ctx: Injected<'environment' | 'fs'>
  readonly #file: string
  /** Each session has a queue of its own, which its subagents share. */
  readonly #queueOf = perSession(() => pLimit(1))
  /** The tools granted for the rest of a program. */
  readonly #granted = new WeakMap<Call, Set<string>>()
  readonly #waits = new WeakMap<Call, { totalMs: number; since: number; waiting: number }>()

  constructor(ctx: Injected<'environment' | 'fs'>) {
    this.#ctx = ctx
    const { home, privateSession } = ctx.environment
    this.#file = join(privateSession ? privateFolder(home, privateSession) : home, 'approvals.json')
  }

  async request(
    call: Call,
    reason: string,
    { once = false, onlyEscalation = false, reaching }: RequestOptions = {},
  ): Promise<Decision> {
    const grant = await this.#grantFor(call)
    const keepable = await keepableFor(grant, onlyEscalation, reaching?.hosts)
    // A job outlasts its program, so what was granted to the program does not cover the hosts that it reaches for.
    const outlasts = reaching && call.tool.access?.(call.args).background
    const program = outlasts
      ? undefined
      : lineage(call)
          .slice(1)
          .find(({ source }) => source !== undefined)
    const signal =
      reaching?.signal ?? AbortSignal.any([call.signal, ...lineage(call).flatMap(({ withdrawn }) => withdrawn ?? [])])
    const ask = async (): Promise<Decision> => {
      const standing = once ? undefined : this.#standing(call, program, keepable)
      if (standing) return standing
      let answer: Answer | undefined
      try {
        if (!signal.aborted) answer = await this.#ask(call, reason, program, signal, once ? undefined : keepable)
      } catch (error) {
        if (codeOf(error) === 'log-write' || isSuspension(error)) throw error
        const problem = `An approval hook failed, so the call is denied. ${messageOf(error)}`
        this.#ctx.emit('warning', problem)
        return { kind: 'deny', by: 'hook', reason: problem }
      }
      if (answer?.kind === 'no')
        return { kind: 'deny', by: 'user', reason: `The user said no${answer.reason ? `: ${answer.reason}` : '.'}` }
      if (answer?.kind === 'always') writeJsonFile(this.#file, [...this.#saved(), ...entriesFor(keepable, answer)])
      if (answer?.kind === 'program' && program)
        this.#granted.set(program, new Set(this.#granted.get(program)).add(call.name))
      if (answer) return { kind: 'allow', by: `user (${answer.kind})`, reason }
      if (signal.aborted)
        return {
          kind: 'deny',
          by: 'nobody',
          reason: `${asSentence(reason)} The ${reaching ? 'command' : 'program'} ended before anyone answered.`,
        }
      const rules = keepable.hosts?.map(({ host }) => ({ host })) ?? (await rulesFor(grant))
      const advice = await adviceFor(call, reason, rules, reaching !== undefined)
      return {
        kind: 'deny',
        by: 'nobody',
        reason: `${asSentence(reason)} That needs approval, and there is nobody to ask. ${advice}`,
      }
    }
    return this.wait(call, ask)
  }

  async wait<Result>(call: Call, work: () => Promise<Result>): Promise<Result> {
    const waits = lineage(call).map((above) => {
      const wait = this.#waits.get(above) ?? { totalMs: 0, since: 0, waiting: 0 }
      this.#waits.set(above, wait)
      if (wait.waiting++ === 0) wait.since = performance.now()
      return wait
    })
    try {
      return await this.#queueOf(rootOf(call).agent.session)(work)
    } finally {
      for (const wait of waits) if (--wait.waiting === 0) wait.totalMs += performance.now() - wait.since
    }
  }

  waitedMs(call: Call): number {
    const wait = this.#waits.get(call)
    return wait ? wait.totalMs + (wait.waiting > 0 ? performance.now() - wait.since : 0) : 0
  }

  isKeptFor(tool: string, path: string): boolean {
    return isKept({ exact: { workspace: this.#ctx.fs.root, tool, path } }, this.#saved())
  }

  #standing(call: Call, program: Call | undefined, keepable: Keepable): Decision | undefined {
    if (program && this.#granted.get(program)?.has(call.name)) return { kind: 'allow', by: 'user (program)' }
    return isKept(keepable, this.#saved()) ? { kind: 'allow', by: 'user (always)' } : undefined
  }

  async #ask(
    call: Call,
    reason: string,
    program: Call | undefined,
    signal: AbortSignal,
    keepable: Keepable | undefined,
  ): Promise<Answer | undefined> {
    const { session } = call.agent
    if (!canAsk(call.agent)) return undefined
    const preview = async (): Promise<string | undefined> => call.tool.preview?.(call.args, call).catch(() => undefined)
    const diff = await preview()
    const source = program?.source && call.line ? lineOf(program.source, call.line) : undefined
    const lasting = keepable ? [...(program ? (['program'] as const) : []), 'always' as const] : []
    session.append('approval/asked', { call: call.id, reason })
    session.flush()
    const withdrawn = new Promise<undefined>((resolve) => signal.addEventListener('abort', () => resolve(undefined)))
    const question = { call, reason, source, diff, lasting, scopes: keepable && scopesOf(keepable), signal }
    const answer = signal.aborted ? undefined : await Promise.race([firstAnswer(question), withdrawn])
    // The user may have edited the file while the question waited. They approved the change that was shown.
    const isStale = answer && answer.kind !== 'no' && (await preview()) !== diff
    const newReason = reason.startsWith(fileChanged) ? reason : `${fileChanged} ${reason}`
    if (isStale) return this.#ask(call, newReason, program, signal, keepable)
    if (answer) session.append('approval/answered', { call: call.id, answer })
    return answer
  }

  #saved(): Record<string, unknown>[] {
    return readJsonFile(this.#file, saved) ?? []
  }

  /** "Always" covers this tool on exactly this path or command, in this workspace, and never a part of a command. */
  async #grantFor(call: Call): Promise<Grant> {
    const { name, tool, args } = call
    const { fs } = this.#ctx
    const { read, write, command, escalate, subject } = tool.access?.(args) ?? {}
    const given = write ?? read
    return {
      workspace: fs.root,
      tool: name,
      path: given === undefined ? undefined : displayPath(fs.root, await locatePath(fs, call, given)),
      command,
      escalate: escalate && {
        network: escalate.network,
        paths: escalate.paths && (await Promise.all(escalate.paths.map((path) => fs.realPath(path)))),
        hosts: escalate.hosts,
        expose: escalate.expose,
      },
      subject,
    }
  }
}

/** Asks the listeners in order until one answers. Throws for an answer that is none of the four kinds. */
async function firstAnswer(question: Question): Promise<Answer | undefined> {
  for (const listener of rootOf(question.call).agent.ctx.listeners('approval/ask')) {
    const answer = await listener.call(question)
    if (answer === undefined || answer === null) continue
    if (answer.kind === 'no') return answer
    if (!['once', 'program', 'always'].includes(answer.kind))
      throw notUnderstood('approval/ask', listener.plugin, answer, 'a kind of once, program, always or no')
    // A lasting answer that was not on offer covers this call alone.
    const kind = question.lasting.find((offered) => offered === answer.kind) ?? 'once'
    if (kind !== 'always' || answer.scope === undefined) return { kind }
    return question.scopes?.some(({ scope }) => scope === answer.scope)
      ? { kind, scope: answer.scope }
      : { kind: 'once' }
  }
  return undefined
}

/** The narrowest rules that allow a call: one for each part of a command, if rules can name them all. */
async function rulesFor({ tool, path, command, escalate }: Grant): Promise<Rule[]> {
  const commands = command === undefined ? [] : (await import('./commands.ts')).ruleWords(command)
  const rule = (command?: string): Rule => ({
    tool,
    ...(path && { path: literalGlob(path) }),
    ...(command && { command }),
    ...(escalate && { escalate: true }),
  })
  return commands.length > 0 ? commands.map(rule) : [rule()]
}

/** A reason that a model wrote may lack its full stop. */
function asSentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`
}
