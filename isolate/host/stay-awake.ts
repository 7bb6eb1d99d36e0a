import { availableParallelism } from 'node:os'

// With one core, polling would only take time from the runner.
const awakeMs = availableParallelism() > 1 ? 0.3 : 0
let untilMs = 0
let polling = false

function poll(): void {
  polling = performance.now() < untilMs
  if (polling) setImmediate(poll)
}

/** Keeps the event loop from sleeping for a moment: a runner often answers in less time than a core takes to wake. */
export function stayAwake(): void {
  untilMs = performance.now() + awakeMs
  if (!polling) poll()
}
