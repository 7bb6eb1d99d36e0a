import type { SessionController } from '../../session/controller.ts'

/** After work this long, the user may be looking elsewhere. */
const longWorkMs = 10_000

/** Rings when a question begins to wait, and when long work ends. `DSH_BELL=0` turns it off. */
export function ringForAttention(session: SessionController): void {
  if (/^(0|off|false|no)$/i.test(process.env.DSH_BELL ?? '')) return
  let rungFor: number | undefined
  let busySince: number | undefined
  session.onChange(() => {
    const { questions, busy } = session.status()
    const question = questions[0]?.id
    const longWorkEnded = !busy && busySince !== undefined && Date.now() - busySince > longWorkMs
    if (longWorkEnded || (question !== undefined && question !== rungFor)) process.stdout.write('\x07')
    rungFor = question
    busySince = busy ? (busySince ?? Date.now()) : undefined
  })
}
