// A policy plugin: one program may write only so many different files. Mount it in a layer of configuration:
//   write-limit: { use: ./write-limit.ts, config: { files: 20 } }
import { definePlugin, z } from 'dsh-code'

export default definePlugin({
  name: 'write-limit',
  config: z.object({ files: z.int().default(20) }),
  apply(ctx, { files }) {
    const written = new WeakMap<object, Set<string>>()
    ctx.on('tools/guard', ({ tool, args, parent }) => {
      const path = tool.access?.(args).write
      if (path === undefined || !parent) return undefined
      const paths = new Set(written.get(parent)).add(path)
      if (paths.size > files) return `One program may write at most ${files} files.`
      written.set(parent, paths)
      return undefined
    })
  },
})
