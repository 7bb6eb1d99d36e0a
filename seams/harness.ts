import type { Context, Disposer, Services } from '../kernel/index.ts'
import type { Environment } from './environment.ts'

/** A running tree of plugins. */
export interface Harness {
  ctx: Context
  environment: Environment
  /** Throws if no plugin provides it. */
  service<Name extends keyof Services>(name: Name): Services[Name]
  dispose(): Promise<void>
}

export interface Resource {
  dispose(): Promise<void>
}

/** Costly things, such as the code runtime with its processes, that several harnesses use together. */
export interface SharedResources {
  /** Gives the resource with this key, and creates it if there is none. It is disposed when its last user releases it. */
  acquire<Value extends Resource>(key: string, create: () => Value): { resource: Value; release: Disposer }
}

declare module '../kernel/types.ts' {
  interface Services {
    'dsh:shared': SharedResources
  }
}
