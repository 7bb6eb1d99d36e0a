import type { VNode } from 'preact'
import { useContext, useState } from 'preact/hooks'
import type { CommandResult } from '../../../../seams/commands.ts'
import { plain } from '../../../render/plain.ts'
import type { Routes } from '../../api.ts'
import { DiffLines } from '../inspector/pieces.tsx'
import { Attempt, onFirstClick } from './actions.ts'
import { Dialog } from './dialog.tsx'
import { api } from './server.ts'

export const isShellCommand = (text: string): boolean => /^!(?![![])/.test(text)

/** Sends a message or a command, and goes to the session that it opens. Gives what there is to show of its answer. */
export async function send(
  id: string,
  body: Routes['POST /api/sessions/:id/messages'][0],
): Promise<string | VNode | undefined> {
  return follow(id, body.text, await api('POST /api/sessions/:id/messages', { id }, body))
}

/** Goes to the session that the answer to a command opens. Gives what there is to show of that answer. */
export function follow(id: string, typed: string, result: CommandResult): string | VNode | undefined {
  const { text, open, action, choices, isDiff } = result
  if (open) location.hash = `#/chat/${open}`
  if (action === 'new') location.hash = '#/chat/'
  if (action === 'exit') return 'Close this tab to leave. To stop the server, press Ctrl-C where dsh web runs.'
  if (choices) return <Picker session={id} choices={choices} />
  // The chat shows the call that a `!command` made, with its output.
  if (isShellCommand(typed)) return undefined
  if (!isDiff) return text
  return (
    <Dialog title="Changes">
      <div class="diff">
        <DiffLines lines={plain(text ?? '').split('\n')} />
      </div>
    </Dialog>
  )
}

function Picker({ session, choices }: { session: string; choices: NonNullable<CommandResult['choices']> }): VNode {
  const attempt = useContext(Attempt)
  const [filter, setFilter] = useState('')
  const shown = choices.filter(({ label, detail = '' }) => `${label} ${detail}`.toLowerCase().includes(filter))
  const pick = (text: string): Promise<void> => attempt(() => send(session, { text }))
  return (
    <Dialog title="Choose one">
      <input
        aria-label="Filter"
        placeholder="Type to filter. Enter picks the first"
        onInput={(event) => setFilter(event.currentTarget.value.toLowerCase())}
        onKeyDown={(event) => {
          if (event.key !== 'Enter' || event.isComposing || !shown[0]) return
          event.preventDefault()
          void pick(shown[0].command)
        }}
      />
      <div class="commands">
        {shown.map(({ label, detail = '', command }) => (
          <button type="button" key={command} onClick={onFirstClick(() => pick(command))}>
            {plain(label)} <span class="faint">{plain(detail)}</span>
          </button>
        ))}
      </div>
    </Dialog>
  )
}
