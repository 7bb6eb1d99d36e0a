import type { Confined, Process } from '../../seams/subprocess.ts'
import type { Call } from '../../seams/tools.ts'

/** Stops a confined process if one of its guards is lost, and releases the guards when it has ended. */
export function superviseGuards({ agent, notes }: Call, confined: Confined, child: Process): Process {
  // A job's call has long returned by now, so the user is told as well.
  function tell(message: string): void {
    notes.push(message)
    agent.ctx.emit('warning', message)
  }
  const stopWatching = confined.watch?.((path) => {
    child.kill()
    tell(
      `A command was stopped: ${path} was replaced from outside its sandbox, which could not guard the new file. Start it again.`,
    )
  })
  const exited = child.exited.finally(async () => {
    stopWatching?.()
    const messages = await confined.release()
    if (Array.isArray(messages)) for (const message of messages) tell(message)
  })
  return { ...child, exited }
}
