import { z } from 'zod'
import { warningOnce } from '../base/guidance.ts'
import { cutMiddle } from '../base/text.ts'
import { definePlugin } from '../kernel/index.ts'
import { type InstructionFile, readInstructions } from './instruction-files.ts'

const lead = `# Instructions from AGENTS.md

Follow these. Where they disagree, a later file overrides an earlier one, and the user's messages override all. A folder inside the workspace may have an AGENTS.md or CLAUDE.md of its own: read it before you change files there.`

export default definePlugin({
  name: 'instructions',
  inject: ['prompt', 'fs', 'environment'],
  config: z.strictObject({
    /** How much of each file the model is shown. */
    maxChars: z.int().min(200).default(32_000),
  }),
  apply(ctx, { maxChars }) {
    const warn = warningOnce(ctx)

    function show({ name, text }: InstructionFile): string {
      if (text.length > maxChars)
        warn(`${name} is cut to ${maxChars} characters in the prompt. Shorten it, or raise instructions.maxChars.`)
      const shown = cutMiddle(text, maxChars, (missing) => `[${missing} characters cut. Read the file for them.]`)
      return `<instructions file=${JSON.stringify(name)}>\n${shown}\n</instructions>`
    }

    ctx.prompt.section(ctx, {
      name: 'AGENTS.md',
      order: 60,
      async read(agent) {
        const files = await readInstructions(ctx, agent, warn)
        if (files.length === 0) return undefined
        const text = [lead, ...files.map(show)].join('\n\n')
        return { text, update: (told) => (told ? `These replace the earlier ones.\n\n${text}` : text) }
      },
    })
    ctx.on('setup/list', async (entries, agent) => {
      for (const { name } of await readInstructions(ctx, agent, warn))
        entries.push({ kind: 'instructions', file: name })
    })
  },
})
