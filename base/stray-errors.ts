// A stray error is a rejection that nothing handles, or a throw from a timer or an event listener. Node ends the process
// for one. If it comes from a user's tool, dsh reports it and goes on.
//
// The process may be that of a program that embeds dsh, whose own errors must end it as they would without dsh. So no
// handler is left installed. Node shows each fatal error to its monitors first, and only for an error that is claimed
// does the monitor add a handler, for that one error.
import { AsyncLocalStorage } from 'node:async_hooks'

type Report = (error: unknown, origin: NodeJS.UncaughtExceptionOrigin) => void

const owner = new AsyncLocalStorage<Report | undefined>()
const claimants = new Set<(error: unknown) => boolean>()

/** Runs `work`. A stray error from anything that it starts goes to `report`, however much later it comes. */
export function ownStrayErrors<Result>(report: Report, work: () => Result): Result {
  startMonitoring()
  return owner.run(report, work)
}

/** Runs dsh's own code on behalf of a tool, so that the tool is not blamed for it. */
export function disownStrayErrors<Result>(work: () => Result): Result {
  return owner.getStore() ? owner.run(undefined, work) : work()
}

/** Offers `claim` the stray errors that have no owner. It answers whether it has reported one. */
export function claimStrayErrors(claim: (error: unknown) => boolean): () => void {
  startMonitoring()
  claimants.add(claim)
  return () => void claimants.delete(claim)
}

function startMonitoring(): void {
  if (!process.listeners('uncaughtExceptionMonitor').includes(monitor)) process.on('uncaughtExceptionMonitor', monitor)
}

function monitor(error: Error, origin: NodeJS.UncaughtExceptionOrigin): void {
  const report = owner.getStore()
  if (report) disownStrayErrors(() => report(error, origin))
  if (report || [...claimants].some((claim) => claim(error))) process.once('uncaughtException', () => {})
}
