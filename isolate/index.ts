import { definePlugin } from '../kernel/index.ts'
import { Runtime } from './host/runtime.ts'
import { settingsSchema } from './settings.ts'

export default definePlugin({
  name: 'code-runtime',
  config: settingsSchema,
  apply(ctx, settings) {
    const runtime = new Runtime(settings)
    ctx.effect(() => () => runtime.dispose())
    ctx.provide('codeRuntime', runtime)
  },
})
