// A front end handles Ctrl-C by closing its session, which releases the sandbox. But nothing listens while a session is
// still starting, or during a short command such as `dsh undo`, and the signal would end the process on the spot.

const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const
const releases = new Set<() => Promise<void>>()
let isEnabled = false

/** For the dsh command alone. A program that uses dsh as a library decides for itself what a signal does. */
export function releaseSandboxesOnSignal(): void {
  isEnabled = true
}

/** Has `release` awaited before a signal that nothing else handles ends the process. Returns what cancels that. */
export function beforeFatalSignal(release: () => Promise<void>): () => void {
  if (!isEnabled) return () => {}
  // It goes first, so that it still sees a listener that was added with `once`.
  if (releases.size === 0) for (const name of signals) process.prependListener(name, onSignal)
  releases.add(release)
  return () => {
    releases.delete(release)
    if (releases.size === 0) stopListening()
  }
}

async function onSignal(name: NodeJS.Signals): Promise<void> {
  if (process.listenerCount(name) > 1) return
  // From here on, a second signal ends the process at once.
  stopListening()
  await Promise.allSettled([...releases].map((release) => release()))
  process.kill(process.pid, name)
}

function stopListening(): void {
  for (const name of signals) process.off(name, onSignal)
}
