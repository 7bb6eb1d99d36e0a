import { definePlugin } from '../../../kernel/index.ts'
import { shellConfig } from '../shell.ts'
import { editorTool } from './editor.ts'
import { registerShell } from './shell.ts'

export default definePlugin({
  name: 'minimal-tools',
  inject: ['tools', 'fs', 'subprocess'],
  config: shellConfig,
  apply(ctx, config) {
    registerShell(ctx, config)
    ctx.tools.register(ctx, editorTool(ctx.fs))
  },
})
