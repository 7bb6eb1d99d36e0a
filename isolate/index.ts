import { createSharedResources } from '../base/shared-resources.ts'
import { definePlugin } from '../kernel/index.ts'
import { Runtime } from './host/runtime.ts'
import { settingsSchema } from './settings.ts'

export default definePlugin({
  name: 'code-runtime',
  config: settingsSchema,
  apply(ctx, settings) {
    const shared = ctx.get('dsh:shared') ?? createSharedResources()
    const { resource, release } = shared.acquire(
      `code runtime ${JSON.stringify(settings)}`,
      () => new Runtime(settings),
    )
    ctx.effect(() => release)
    ctx.provide('codeRuntime', resource)
  },
})
