import type { Context } from './context.ts'
import { DshError } from './error.ts'
import type { ServiceName, Services } from './types.ts'

/** A context on which the services named by `Inject` are properties. */
export type Injected<Inject extends ServiceName> = Context & Readonly<Pick<Services, Inject>>

export interface Plugin<Inject extends ServiceName = ServiceName, Config = unknown> {
  name: string
  /** The plugin is loaded only while all of these are provided. */
  inject?: readonly Inject[]
  /** A zod schema. */
  config?: { parse(input: unknown): Config }
  apply(ctx: Injected<Inject>, config: Config): unknown
}

export function definePlugin<const Inject extends ServiceName = never, Config = undefined>(
  plugin: Plugin<Inject, Config>,
): Plugin {
  assertPlugin(plugin, 'The argument of definePlugin')
  return plugin
}

export function assertPlugin(value: unknown, origin: string): asserts value is Plugin {
  const { name, apply } = (value ?? {}) as Partial<Plugin>
  if (typeof name !== 'string' || typeof apply !== 'function') {
    throw new DshError('plugin-invalid', `${origin} is not a plugin. Expected definePlugin({ name, apply }).`)
  }
}
