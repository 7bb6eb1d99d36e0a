import { join, posix } from 'node:path'
import { z } from 'zod'
import { projectFolders, readHomeFile, readProjectFile, warningOnce } from '../base/guidance.ts'
import { cutMiddle } from '../base/text.ts'
import { definePlugin, messageOf } from '../kernel/index.ts'

const lead = `# Instructions from AGENTS.md

Follow these. Where they disagree, a later file overrides an earlier one, and the user's messages override all. A folder inside the workspace may have an AGENTS.md of its own: read it before you change files there.`

export default definePlugin({
  name: 'instructions',
  inject: ['prompt', 'fs', 'environment'],
  config: z.strictObject({
    /** How much of each file the model is shown. */
    maxChars: z.int().min(200).default(32_000),
  }),
  apply(ctx, { maxChars }) {
    const { fs } = ctx
    const warn = warningOnce(ctx)

    async function show(name: string, reading: Promise<string | undefined>): Promise<string> {
      const found = await reading.catch((error) => warn(`${name} is left out of the prompt: ${messageOf(error)}`))
      const text = found?.trim()
      if (!text) return ''
      if (text.length > maxChars)
        warn(`${name} is cut to ${maxChars} characters in the prompt. Shorten it, or raise instructions.maxChars.`)
      const shown = cutMiddle(text, maxChars, (missing) => `[${missing} characters cut. Read the file for them.]`)
      return `<instructions file=${JSON.stringify(name)}>\n${shown}\n</instructions>`
    }

    ctx.prompt.section(ctx, {
      name: 'AGENTS.md',
      order: 60,
      async read(agent) {
        const own = join(ctx.environment.home, 'AGENTS.md')
        const folders = await projectFolders(fs)
        const paths = folders.map((folder) => posix.join(folder, 'AGENTS.md')).filter((path) => path !== own)
        const files = await Promise.all([
          show(own, readHomeFile(own)),
          ...paths.map((path) => show(posix.relative(fs.root, path), readProjectFile(fs, agent, folders[0], path))),
        ])
        if (!files.some(Boolean)) return undefined
        const text = [lead, ...files.filter(Boolean)].join('\n\n')
        return { text, update: (told) => (told ? `These replace the earlier ones.\n\n${text}` : text) }
      },
    })
  },
})
