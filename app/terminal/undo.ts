import { describeUndo, describeUndoPreview } from '../../session/undo.ts'
import type { Screen } from './screen.ts'

/** Shows what an undo would do, and does it once the user agrees. */
export async function confirmUndo({ session, dialogs, feed }: Screen, force: boolean): Promise<void> {
  const preview = await session.previewUndo({ force })
  if (!preview) return feed.note(describeUndo(await session.undo({ force })))
  feed.note(describeUndoPreview(preview))
  if (preview.obstacles.length > 0) return
  const no = { label: 'No, keep the files as they are', value: false }
  const overwrites = preview.conflicts.length > 0
  // Where Enter alone would overwrite the user's work, it declines.
  const choices = overwrites
    ? [no, { label: 'Force the undo, and overwrite the later changes', value: true }]
    : [{ label: 'Yes, undo', value: true }, no]
  if (!(await dialogs.pick('Undo these changes?', choices))) return feed.note('Nothing was undone.')
  // Forcing also reverts the changes that may not be the agent's, which the user has to see first.
  if (overwrites && !force && preview.uncertain) {
    const title = "Forcing also reverts the changes that may not be the agent's. Go on?"
    if (!(await dialogs.pick(title, choices))) return feed.note('Nothing was undone.')
  }
  const undone = await session.undo({ force: force || overwrites, from: preview.from, conflicts: preview.conflicts })
  feed.note(`${describeUndo(undone)}\n/redo takes the undo back.`)
}
