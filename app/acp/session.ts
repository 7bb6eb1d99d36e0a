import { type ContentBlock, type PromptResponse, RequestError, type StopReason } from '@agentclientprotocol/sdk'
import { lastOf } from '../../base/events.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { Mode } from '../../seams/agent.ts'
import type { CommandResult } from '../../seams/commands.ts'
import type { SessionEvent } from '../../seams/events.ts'
import { splitAttachments } from '../../session/attachments.ts'
import type { SessionController } from '../../session/controller.ts'
import { isCutOff } from '../../session/unfinished.ts'
import { slashCommands } from '../render/slash-commands/index.ts'
import { commandsOf, forEditor, resultText } from './commands.ts'
import { inputOf } from './content.ts'
import type { Editor } from './editor.ts'
import { Modes } from './modes.ts'
import { responderFor } from './questions.ts'
import { Updates } from './updates.ts'

/** A replay waits for the editor after this many events, so that a long log is not queued in memory whole. */
const eventsPerBatch = 200

/** A session as an editor drives it. */
export class EditorSession {
  readonly controller: SessionController
  readonly editor: Editor
  readonly modes: Modes
  readonly #root: string
  readonly #updates: Updates
  /** The prompts that are being answered. A second one during a turn steers that turn, and ends with it. */
  readonly #prompts = new Set<{ cancelled: boolean }>()
  readonly #waitingForIdle: (() => void)[] = []
  #toldCommands = ''

  constructor(
    controller: SessionController,
    editor: Editor,
    { root, modeOfFlag }: { root: string; modeOfFlag?: Mode },
  ) {
    this.controller = controller
    this.editor = editor
    this.modes = new Modes(controller, editor, modeOfFlag)
    this.#root = root
    this.#updates = new Updates(controller, editor, root)
    controller.respondWith(responderFor(editor, root))
    controller.harness.ctx.on('session/event', (event, from) => {
      this.#updates.add(event, from.header.id)
      this.modes.announceChange()
    })
    controller.onChange(() => {
      if (!controller.busy) for (const wake of this.#waitingForIdle.splice(0)) wake()
    })
  }

  async addCommands(): Promise<void> {
    const plugin = slashCommands(this.controller, (command) => forEditor(command, this.modes))
    await this.controller.harness.ctx.plugin(plugin).refresh()
  }

  /** Goes through a stored session's log. With `replay`, the editor is shown its history. */
  async catchUp({ replay }: { replay: boolean }): Promise<void> {
    for (const event of replay ? this.controller.events() : []) {
      this.#updates.replay(event)
      if (event.seq % eventsPerBatch === 0) await this.editor.sent()
    }
    this.#updates.settle({ cutOff: true })
    if (isCutOff(this.controller.status().unfinished))
      this.editor.warn('This session was cut off. /continue finishes its work, and a new message gives that up.')
    await this.editor.sent()
  }

  /** An editor drops the updates of a session that it does not know yet, so these follow the response that names it. */
  greetSoon(): void {
    setTimeout(() => {
      this.editor.releaseWarnings()
      void this.#announceCommands()
    })
  }

  /** Resolves once the session is idle again. `signal` is that of the request. */
  async prompt(blocks: ContentBlock[], signal: AbortSignal): Promise<PromptResponse> {
    const prompt = { cancelled: false }
    const from = this.controller.agent.session.lastSeq
    // The signal also aborts when the editor goes away. The work is then suspended, and not cancelled.
    const cancelIfAsked = (): void => void (isCancellation(signal.reason) && this.cancel())
    signal.addEventListener('abort', cancelIfAsked)
    this.#prompts.add(prompt)
    this.editor.releaseWarnings()
    try {
      const result = await this.#submit(blocks)
      // A cancel that came while the message was being prepared had no turn to stop yet.
      if (prompt.cancelled) this.controller.cancel()
      const text = resultText(result)
      if (text) this.editor.say(text)
      if (this.controller.busy) await new Promise<void>((wake) => this.#waitingForIdle.push(wake))
      const events = this.controller.agent.session.history.filter(({ seq }) => seq > from)
      return { stopReason: prompt.cancelled ? 'cancelled' : stopReasonOf(events) }
    } catch (error) {
      if (prompt.cancelled) return { stopReason: 'cancelled' }
      throw error
    } finally {
      this.#prompts.delete(prompt)
      signal.removeEventListener('abort', cancelIfAsked)
      this.#updates.settle()
      this.modes.announceChange()
      await this.#announceCommands()
    }
  }

  /** An editor may add the open file to any prompt. A command gets only what was typed, since a shell would run the rest. */
  async #submit(blocks: ContentBlock[]): Promise<CommandResult> {
    const input = inputOf(blocks, this.#root)
    const typed = blocks.filter((block) => block.type === 'text')
    if (typed.length === blocks.length || (await this.controller.isMessage(splitAttachments(input).text)))
      return this.controller.submit(input)
    this.editor.say('A command takes no files or images, so they were left out.\n\n')
    return this.controller.submit(inputOf(typed, this.#root))
  }

  cancel(): void {
    for (const prompt of this.#prompts) prompt.cancelled = true
    this.controller.cancel()
  }

  close(): Promise<void> {
    if (this.#prompts.size > 0) this.cancel()
    return this.controller.close()
  }

  async #announceCommands(): Promise<void> {
    try {
      const availableCommands = await commandsOf(this.controller)
      if (JSON.stringify(availableCommands) === this.#toldCommands) return
      this.#toldCommands = JSON.stringify(availableCommands)
      this.editor.send({ sessionUpdate: 'available_commands_update', availableCommands })
    } catch (error) {
      this.editor.warn(`The commands could not be listed. ${messageOf(error)}`)
    }
  }
}

function isCancellation(reason: unknown): boolean {
  return reason instanceof RequestError && reason.code === RequestError.requestCancelled().code
}

/** How the last turn among these events ended. The protocol has no stop reason for a failure, so that is thrown. */
function stopReasonOf(events: SessionEvent[]): StopReason {
  const end = lastOf(events, 'turn/end')?.data
  const finish = lastOf(events, 'assistant/message')?.data.finish
  if (!end) return 'end_turn'
  if (end.reason === 'cancelled') return 'cancelled'
  if (end.reason === 'budget') return 'max_turn_requests'
  if (end.reason === 'rejected' || finish === 'refusal') return 'refusal'
  if (end.code === 'answer-cut-off') return 'max_tokens'
  if (end.reason === 'error') throw new DshError(end.code ?? 'turn-failed', end.message ?? 'The turn failed.')
  return 'end_turn'
}
