import { definePlugin } from '../../kernel/index.ts'
import { provideRemoteFiles, remoteFilesConfig } from '../remote/fs.ts'

export default definePlugin({
  name: 'ssh-fs',
  inject: ['environment', 'secrets', 'ssh', 'subprocess'],
  config: remoteFilesConfig,
  apply: (ctx, config) => provideRemoteFiles(ctx, ctx.ssh, config.ripgrep),
})
