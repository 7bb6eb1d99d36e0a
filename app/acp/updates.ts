// Turns a session's events into the updates that an editor draws. A stored log and a live turn take the same path.
import { z } from 'zod'
import { describeExpected } from '../../base/answers.ts'
import { argsOf, CallTree } from '../../base/call-tree.ts'
import type { SessionEvent } from '../../seams/events.ts'
import type { CallRecord } from '../../seams/records.ts'
import type { SessionController } from '../../session/controller.ts'
import { Transcript } from '../../session/views/transcript.ts'
import { blocksOf } from './content.ts'
import type { Editor } from './editor.ts'
import { StreamedText } from './streamed-text.ts'
import { describeCall, describeEnd, toolCallId } from './tool-calls.ts'

const todoList = z.object({
  todos: z.array(z.object({ content: z.string(), status: z.enum(['pending', 'in_progress', 'completed']) })),
})

/** The events that a transcript shows as a notice. */
const noticeTypes = /^(turn\/end|job\/end|request\/retry|context\/.*)$/

export class Updates {
  readonly #sessionId: string
  readonly #editor: Editor
  readonly #root: string
  readonly #reply: Record<'text' | 'reasoning', StreamedText>
  /** The recent calls of the session and of each subagent, by the id of their log. */
  readonly #trees = new Map<string, CallTree>()
  /** What a command changed may be logged after its result. These calls have such changes that are not shown yet. */
  readonly #changedLate = new Map<CallRecord, string>()

  constructor({ id, harness }: SessionController, editor: Editor, root: string) {
    this.#sessionId = id
    this.#editor = editor
    this.#root = root
    this.#reply = {
      reasoning: new StreamedText('agent_thought_chunk', editor, harness),
      text: new StreamedText('agent_message_chunk', editor, harness),
    }
  }

  /** `log` is the id of the session that logged the event. Of a subagent, only the calls are shown. */
  add(event: SessionEvent, log: string): void {
    if (event.type !== 'file/change') this.#showLateChanges()
    if (event.type === 'turn/start') this.#forgetFinishedCalls(log)
    this.#addToCall(event, log)
    if (log === this.#sessionId) this.#addToConversation(event)
  }

  /** Also shows what a live editor has by other means: the user's messages, the errors, and what commands answered. */
  replay(event: SessionEvent): void {
    const { type, data, seq } = event
    this.add(event, this.#sessionId)
    if (type === 'user/message' && (data.source ?? 'user') === 'user') {
      for (const content of blocksOf(data))
        this.#editor.send({ sessionUpdate: 'user_message_chunk', messageId: String(seq), content })
    }
    if (endsWithoutNotice(event) || type === 'undo' || type === 'redo') this.#showNotice(event)
  }

  /** Shows all that was held back. With `cutOff`, the calls that have no result are shown as failed. */
  settle({ cutOff = false } = {}): void {
    this.#showLateChanges()
    if (!cutOff) return
    this.#endReply()
    for (const { id, result } of this.#trees.get(this.#sessionId)?.byId.values() ?? []) {
      if (result) continue
      this.#editor.send({
        sessionUpdate: 'tool_call_update',
        toolCallId: toolCallId(this.#sessionId, id),
        status: 'failed',
      })
    }
  }

  #addToConversation(event: SessionEvent): void {
    const { type, data, seq } = event
    if (type === 'assistant/chunk' && data.kind !== 'args') {
      if (data.kind === 'text') this.#reply.reasoning.flush()
      this.#reply[data.kind].add(data.text, seq)
    } else if (type === 'assistant/message') {
      this.#reply.reasoning.end(data.reasoning, seq)
      this.#reply.text.end(data.text, seq)
    } else if (type === 'tool/message' && data.answer) {
      this.#reply.text.end(data.answer.text, seq)
      const expected = describeExpected(data.answer)
      if (expected) this.#editor.notice(expected, 'warning')
    } else if (noticeTypes.test(type)) {
      this.#endReply()
      if (!endsWithoutNotice(event)) this.#showNotice(event)
    }
  }

  #endReply(): void {
    this.#reply.reasoning.end()
    this.#reply.text.end()
  }

  #showNotice(event: SessionEvent): void {
    for (const item of new Transcript([event]).items)
      if (item.kind === 'notice') this.#editor.notice(item.text, item.failure ? 'error' : 'info')
  }

  #addToCall(event: SessionEvent, log: string): void {
    const tree = this.#trees.get(log) ?? new CallTree()
    this.#trees.set(log, tree)
    const record = tree.add(event)
    if (!record) return
    const id = toolCallId(log, record.id)
    if (event.type === 'tool/call') {
      const described = describeCall(this.#editor.mask(event.data), this.#root)
      this.#editor.send({ sessionUpdate: 'tool_call', toolCallId: id, status: 'pending', ...described })
    } else if (event.type === 'tool/start') {
      this.#editor.send({ sessionUpdate: 'tool_call_update', toolCallId: id, status: 'in_progress' })
    } else if (event.type === 'tool/result') {
      this.#showEnd(record, id)
      if (log === this.#sessionId) this.#showTodos(record)
    } else if (event.type === 'file/change' && record.result) this.#changedLate.set(record, id)
  }

  #showEnd(record: CallRecord, id: string): void {
    const end = describeEnd(record, this.#root, (value) => this.#editor.mask(value))
    this.#editor.send({ sessionUpdate: 'tool_call_update', toolCallId: id, ...end })
  }

  #showLateChanges(): void {
    for (const [record, id] of this.#changedLate) this.#showEnd(record, id)
    this.#changedLate.clear()
  }

  #showTodos(record: CallRecord): void {
    if (record.call.tool !== 'todo_write' || record.result?.data.status !== 'ok') return
    const todos = todoList.safeParse(argsOf(record)).data?.todos
    if (todos)
      this.#editor.send({ sessionUpdate: 'plan', entries: todos.map((todo) => ({ ...todo, priority: 'medium' })) })
  }

  /** Results can be large, and a session can stay open for days. */
  #forgetFinishedCalls(log: string): void {
    for (const [id, { roots }] of this.#trees) {
      const isOver = id === log || log === this.#sessionId
      if (isOver && roots.every(({ result }) => result)) this.#trees.delete(id)
    }
  }
}

/** The editor hears of a cancelled or failed turn in the response to its prompt. */
function endsWithoutNotice({ type, data }: SessionEvent): boolean {
  return type === 'turn/end' && (data.reason === 'cancelled' || data.reason === 'error')
}
