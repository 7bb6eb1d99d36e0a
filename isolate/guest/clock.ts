// Every reading of the time is recorded, so that a replay can be given the same ones.
import type { ClockReadings } from '../../seams/code-runtime.ts'
import { apply, construct, define, defineProperty, global, toText } from './primordials.ts'

const NativeDate = Date
export const realNow = Date.now

let past: ClockReadings = []
let pastIndex = 0
let earlier = ''
let latestMs = 0
let latestCount = 0

export function setPastClock(readings: ClockReadings): void {
  past = readings
}

/** The new readings since the last time, as the elements of a JSON array. */
export function takeReadings(): string {
  const readings = latestCount === 0 ? '' : `${earlier}[${latestMs},${latestCount}]`
  earlier = ''
  latestCount = 0
  return readings
}

function now(): number {
  if (pastIndex < past.length) {
    const reading = past[pastIndex] as ClockReadings[number]
    if (--reading[1] <= 0) pastIndex++
    return reading[0]
  }
  const timeMs = realNow()
  if (timeMs !== latestMs && latestCount > 0) earlier = `${takeReadings()},`
  latestMs = timeMs
  latestCount++
  return timeMs
}

export function installClock(): void {
  function RecordedDate(...args: unknown[]): unknown {
    if (!new.target) return toText(new NativeDate(now()))
    return construct(NativeDate, args.length === 0 ? [now()] : args, new.target)
  }
  RecordedDate.prototype = NativeDate.prototype
  define(RecordedDate, 'name', 'Date')
  define(RecordedDate, 'now', now)
  define(RecordedDate, 'parse', NativeDate.parse)
  define(RecordedDate, 'UTC', NativeDate.UTC)
  define(NativeDate.prototype, 'constructor', RecordedDate)
  define(global, 'Date', RecordedDate)
  if (typeof Intl === 'object') recordIntlDefaults(Intl.DateTimeFormat.prototype)
}

function recordIntlDefaults(prototype: Intl.DateTimeFormat): void {
  const { formatToParts } = prototype
  const boundFormat = Object.getOwnPropertyDescriptor(prototype, 'format')?.get as () => (date: unknown) => string
  define(prototype, 'formatToParts', function (this: unknown, date: unknown = now()) {
    return apply(formatToParts, this, [date])
  })
  defineProperty(prototype, 'format', {
    get() {
      const format = apply(boundFormat, this, [])
      return (date: unknown = now()) => format(date)
    },
  })
}
