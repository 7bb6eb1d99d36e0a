import type { VNode } from 'preact'
import { useContext, useState } from 'preact/hooks'
import type { UndoPreview } from '../../../../session/undo.ts'
import { Part, Text } from '../inspector/pieces.tsx'
import { Attempt, onFirstClick } from './actions.ts'
import { Dialog } from './dialog.tsx'
import { send } from './send.tsx'
import { api, type Live } from './server.ts'

/** Gives a dialog that says what an undo would do, and does it once the user agrees. */
export async function offerUndo(live: Live, force = false): Promise<string | VNode> {
  const preview = await api('GET /api/sessions/:id/undo', { id: live.id, force: `${force}` })
  return preview ? <UndoDialog live={live} preview={preview} force={force} /> : 'There are no file changes to undo.'
}

function UndoDialog({ live, preview, force }: { live: Live; preview: UndoPreview; force: boolean }): VNode {
  const attempt = useContext(Attempt)
  const { turn, from, to, restored, removed, moved, conflicts, obstacles, remaining, uncertain = [] } = preview
  const asked = live.transcript.items.find((item) => item.kind === 'user' && item.seq >= from && item.seq <= to)
  const lists = {
    Restores: restored,
    Removes: removed,
    Moves: moved.map((move) => `${move.from} to ${move.to}`),
    'Changed since, and would be overwritten': conflicts,
    "Left unless forced, as they may not be the agent's": uncertain.map(({ path, reason }) => `${path}: ${reason}`),
    'In the way': obstacles,
    'Cannot be undone': remaining,
  }
  const undo = async (): Promise<string> =>
    (
      await api(
        'POST /api/sessions/:id/undo',
        { id: live.id },
        { from, conflicts, force: force || conflicts.length > 0 },
      )
    ).text
  // Forcing also reverts the uncertain changes, so the user first sees the list that includes them.
  const mustLookAgain = conflicts.length > 0 && uncertain.length > 0
  const actions = (
    <>
      {uncertain.length > 0 && (
        <button type="button" onClick={onFirstClick(() => attempt(() => offerUndo(live, true)))}>
          Show a forced undo
        </button>
      )}
      <button
        type="button"
        class="primary"
        disabled={obstacles.length > 0 || mustLookAgain}
        onClick={onFirstClick(() => attempt(undo))}
      >
        {conflicts.length > 0 ? 'Overwrite and undo' : 'Undo these changes'}
      </button>
    </>
  )
  return (
    <Dialog title={turn === undefined ? 'Undo the last program?' : `Undo turn ${turn}?`} actions={actions}>
      {asked?.kind === 'user' && <Text text={asked.text.slice(0, 200)} tone="faint" />}
      {Object.entries(lists).map(
        ([title, lines]) =>
          lines.length > 0 && (
            <Part key={title} title={title}>
              <Text text={lines.join('\n')} />
            </Part>
          ),
      )}
    </Dialog>
  )
}

/** Takes back the undo whose `seq` is given. If files have changed since, it offers to overwrite them. */
export function Redo({ session, undo }: { session: string; undo: number }): VNode {
  const attempt = useContext(Attempt)
  const [force, setForce] = useState(false)
  const redo = (): Promise<unknown> =>
    send(session, { text: force ? '/redo --force' : '/redo', key: `redo ${undo}` }).catch((error: Error) => {
      setForce(error.message.includes('--force'))
      throw error
    })
  return (
    <button type="button" onClick={onFirstClick(() => attempt(redo))}>
      {force ? 'Overwrite and redo' : 'Redo'}
    </button>
  )
}
