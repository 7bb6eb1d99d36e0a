import { randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import {
  type CallToolResult,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type ServerContext,
} from '@modelcontextprotocol/server'
import pLimit from 'p-limit'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { Answer } from '../../seams/events.ts'
import type { Image } from '../../seams/llm.ts'
import type { Programs, Question } from '../../seams/tools.ts'
import type { SessionController } from '../../session/controller.ts'
import { warn } from '../render/style.ts'
import { answerOf, answerWithinMs, formOf } from './approval.ts'

type Request = ServerContext['mcpReq']
type Args = Parameters<Programs['run']>[1]
type Reply = CallToolResult | InputRequiredResult

/** Before revision 2026-07-28 a server sends a question as a request. Since then it is a call's interim result. */
export type Asking = 'request' | 'result' | 'nobody'

/** A program, which may outlast the request that began it. */
interface Run {
  stop: AbortController
  /** Emits `question` when it has one. */
  events: EventEmitter
  done: Promise<CallToolResult>
  open?: Open
}

interface Open {
  question: Question
  answer(answer: Answer): void
}

export function toolResult(text: string, isError: boolean, images: Image[] = []): CallToolResult {
  const pictures = images.map(({ base64, mediaType }) => ({
    type: 'image' as const,
    data: base64,
    mimeType: mediaType,
  }))
  return { content: [{ type: 'text', text }, ...pictures], isError }
}

/** Runs a client's programs in the order that they came, like those of one step, and carries their questions. */
export class ProgramQueue {
  readonly #session: SessionController
  readonly #stopped = new AbortController()
  /** Those whose question is with the client, by a token that is good for one answer. */
  readonly #parked = new Map<string, { run: Run; open: Open }>()
  readonly #oneAtATime = pLimit(1)

  constructor(session: SessionController) {
    this.#session = session
  }

  /** Starts a program, or goes on with the one whose question the request answers. */
  async call(args: Args, request: Request, asking: Asking): Promise<Reply> {
    const token = request.requestState()
    const run = typeof token === 'string' ? this.#answer(token, request) : this.#start(args, request, asking)
    const cancel = (): void => run.stop.abort()
    request.signal.addEventListener('abort', cancel)
    if (request.signal.aborted) cancel()
    try {
      const waits = run.open && !run.open.question.signal.aborted
      const result = waits ? undefined : await Promise.race([run.done, once(run.events, 'question').then(() => {})])
      return result ?? (run.open ? this.#park(run, run.open) : await run.done)
    } finally {
      request.signal.removeEventListener('abort', cancel)
    }
  }

  /** Resolves once every program has stopped. */
  async stop(): Promise<void> {
    this.#stopped.abort()
    await this.#oneAtATime(() => {})
  }

  #start(args: Args, request: Request, asking: Asking): Run {
    // A client does not say when it drops a question, and the program that asked would hold up the queue.
    for (const parked of this.#parked.values()) parked.run.stop.abort()
    const run: Run = {
      stop: new AbortController(),
      events: new EventEmitter(),
      done: this.#oneAtATime(() => this.#perform(args, run, request, asking)).catch((error: unknown) =>
        toolResult(messageOf(error), true),
      ),
    }
    return run
  }

  async #perform(args: Args, run: Run, request: Request, asking: Asking): Promise<CallToolResult> {
    const signal = AbortSignal.any([run.stop.signal, this.#stopped.signal])
    signal.throwIfAborted()
    const approve = (question: Question): Promise<Answer | undefined> =>
      asking === 'request' ? askByRequest(question, request) : askByResult(question, run)
    const stopAsking = asking === 'nobody' ? undefined : this.#session.respondWith({ approve })
    try {
      const { outcome, report, images } = await this.#session.run(args, { signal, byModel: true })
      return toolResult(report, !outcome.ok, images)
    } finally {
      await stopAsking?.()
    }
  }

  #park(run: Run, open: Open): InputRequiredResult {
    const token = randomUUID()
    this.#parked.set(token, { run, open })
    setTimeout(() => this.#parked.delete(token) && run.stop.abort(), answerWithinMs).unref()
    const form = inputRequired.elicit(formOf(open.question))
    return inputRequired({ inputRequests: { [token]: form }, requestState: token })
  }

  #answer(token: string, { inputResponses }: Request): Run {
    const parked = this.#parked.get(token)
    if (!parked)
      throw new DshError('usage', 'That question was answered already or has expired. See what ran with: dsh audit')
    this.#parked.delete(token)
    const reply = inputResponse(inputResponses, token)
    const { run, open } = parked
    // Without a reply, the question is put again. A reply to one that was withdrawn must not answer the next.
    if (reply.kind === 'elicit' && run.open === open) {
      open.answer(answerOf(open.question, reply))
      run.open = undefined
    }
    return run
  }
}

async function askByRequest(question: Question, request: Request): Promise<Answer | undefined> {
  const { signal } = question
  try {
    return answerOf(question, await request.elicitInput(formOf(question), { signal, timeout: answerWithinMs }))
  } catch (error) {
    if (!signal.aborted) warn(`The MCP client did not answer an approval: ${messageOf(error)}`)
    return undefined
  }
}

function askByResult(question: Question, run: Run): Promise<Answer> {
  return new Promise((answer) => {
    run.open = { question, answer }
    run.events.emit('question')
  })
}
