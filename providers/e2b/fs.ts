import { definePlugin } from '../../kernel/index.ts'
import { provideRemoteFiles, remoteFilesConfig } from '../remote/fs.ts'

export default definePlugin({
  name: 'e2b-fs',
  inject: ['environment', 'secrets', 'e2b', 'subprocess'],
  config: remoteFilesConfig,
  apply: (ctx, config) => provideRemoteFiles(ctx, ctx.e2b, config.ripgrep),
})
