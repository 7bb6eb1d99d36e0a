import type { Context } from './context.ts'
import type { Plugin } from './plugin.ts'

/** Every service by name. Extend it by declaration merging. */
// biome-ignore lint/suspicious/noEmptyInterface: filled by declaration merging
export interface Services {}

/** Every event by name, as the signature of its listeners. Extend it by declaration merging. */
export interface Events {
  /** A failure that has no caller to throw to: in an `emit` listener or a disposer. */
  'kernel/error'(error: unknown): void
  /** A plugin is about to be mounted. Throw to refuse it. */
  'kernel/mounting'(plugin: Plugin): void
  /** A listener is about to be added. Throw to refuse it. */
  'kernel/listening'(event: string, owner: Context): void
}

export type ServiceName = keyof Services
export type EventName = keyof Events
export type Disposer = () => void | Promise<void>

/** A listener that wraps the rest of a chain. `next()` passes the value on; `next(other)` replaces it. */
export type Waterfall<Value, Result> = (value: Value, next: (value?: Value) => Result) => Result
