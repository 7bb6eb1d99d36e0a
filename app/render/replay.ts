import type { Replay } from '../../seams/tools.ts'

/** How a replay ended, in the words of both `dsh replay` and the web UI. */
export const replayVerdicts: Record<Replay['status'], string> = {
  same: 'identical',
  'cut-off': 'identical up to where it was cut off',
  'not-run': 'never ran',
  diverged: 'DIVERGED',
}
