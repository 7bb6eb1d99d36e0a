import { z } from 'zod'
import { parseWith, readUserText } from '../../base/user-files.ts'
import { DshError, messageOf } from '../../kernel/index.ts'

const schema = z.record(z.string(), z.unknown())
export const header = z.object({ description: z.string(), input: schema, output: schema.optional() })
export type SavedProgram = z.output<typeof header> & { code: string }

const fence = '// ---'

/** YAML in line comments, then the code as it was given. */
export async function formatSaved({ code, description, input, output }: SavedProgram): Promise<string> {
  const { stringify } = await import('yaml')
  const lines = stringify({ description, input, output }, { lineWidth: 110, blockQuote: false }).trimEnd().split('\n')
  return [fence, ...lines.map((line) => `// ${line}`), fence, code].join('\n')
}

export async function readSaved(file: string): Promise<SavedProgram> {
  const [, head, code = ''] = /^\s*\/\/ --- *\n(.*?)\n\/\/ --- *(?:\n|$)(.*)$/s.exec(readUserText(file)) ?? []
  if (head === undefined)
    throw new DshError(
      'config-invalid',
      `${file} must begin with its description and input between two "${fence}" lines.`,
    )
  const { parse } = await import('yaml')
  let fields: unknown
  try {
    fields = parse(`\n${head.replace(/(?<=^|\n)\/\/ ?/g, '')}`)
  } catch (error) {
    throw new DshError('config-invalid', `The header of ${file} is not valid YAML: ${messageOf(error).split('\n')[0]}`)
  }
  return { ...parseWith(header.strict(), fields, file), code }
}
