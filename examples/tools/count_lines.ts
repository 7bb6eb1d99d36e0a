// Copy this file to .dsh/tools/ or $DSH_HOME/tools/.
import { defineTool, z } from 'dsh-code'

export default defineTool({
  name: 'count_lines',
  description: 'Count the lines of the files that match a glob.',
  input: z.object({ pattern: z.string() }),
  output: z.object({ files: z.number(), lines: z.number() }),
  readOnly: true,
  // These calls pass policy and are logged under this one.
  async run({ pattern }, { tools }) {
    const { paths } = await tools.glob({ pattern })
    const files = await Promise.all(paths.map((file_path: string) => tools.read({ file_path })))
    return { files: files.length, lines: files.reduce((sum, file) => sum + file.totalLines, 0) }
  },
})
