import {
  type Context,
  createRoot,
  DshError,
  definePlugin,
  Loader,
  messageOf,
  type Plugin,
  type Row,
  type Services,
} from '../kernel/index.ts'
import { compile, importDefault } from '../providers/modules.ts'
import type { Environment } from '../seams/environment.ts'
import { configure, environmentOf, type Settings } from './configure.ts'
import { pluginOf } from './plugins.ts'
import { needsTrust } from './trust.ts'

export interface StartOptions extends Settings {
  /** Mounted after the configured rows. */
  plugins?: Plugin[]
  /** Mounts these rows alone, for a command that needs no more. */
  only?: string[]
  onWarning(message: string): void
}

/** A running tree of plugins. */
export interface Harness {
  ctx: Context
  environment: Environment
  /** Throws if no plugin provides it. */
  service<Name extends keyof Services>(name: Name): Services[Name]
  dispose(): Promise<void>
}

export async function start(options: StartOptions): Promise<Harness> {
  const environment = environmentOf(options)
  const { ctx, dispose } = createRoot()
  ctx.on('warning', options.onWarning)
  ctx.on('kernel/error', (error) => options.onWarning(`A plugin failed: ${messageOf(error)}`))
  const skipped = environment.trusted || options.only ? [] : needsTrust(environment.cwd)
  if (skipped.length > 0) {
    options.onWarning(
      `Skipped ${skipped.join(', ')}: this workspace is not trusted. To load that, run dsh trust, or pass --trust.`,
    )
  }
  try {
    const loader = new Loader(ctx)
    await loader.reconcile(await rowsOf(options, environment))
    loader.assertActive()
  } catch (error) {
    await dispose()
    throw error instanceof DshError && error.cause instanceof DshError && error.code === 'plugin-failed'
      ? error.cause
      : error
  }
  return {
    ctx,
    environment,
    dispose,
    service(name) {
      const service = ctx.get(name)
      if (service) return service
      throw new DshError(
        'config-invalid',
        `No plugin provides ${name}. See which rows are disabled with: dsh --dump-config`,
      )
    },
  }
}

async function rowsOf(options: StartOptions, environment: Environment): Promise<Row[]> {
  const { only, plugins = [] } = options
  const loadFile = async (file: string): Promise<unknown> => importDefault(await compile(file, environment))
  const configured = (await configure(options, environment)).filter(
    ({ id, disabled }) => !disabled && (!only || only.includes(id)),
  )
  const place = definePlugin({ name: 'environment', apply: (ctx) => ctx.provide('environment', environment) })
  return [
    { id: 'environment', load: () => place },
    ...configured.map((row) => ({
      id: row.id,
      config: row.config,
      load: () => pluginOf(row, environment.cwd, loadFile),
    })),
    ...plugins.map((plugin, index) => ({ id: `plugins[${index}]`, load: () => plugin })),
  ]
}
