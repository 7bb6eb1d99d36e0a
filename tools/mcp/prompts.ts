// A server's prompts become the commands `/server:prompt`.
import { z } from 'zod'
import { brief } from '../../base/text.ts'
import { DshError } from '../../kernel/index.ts'
import type { SlashCommand } from '../../seams/commands.ts'
import type { Connection } from './connection.ts'
import { blockSchema, splitBlocks } from './result.ts'

const maxPrompts = 500
const maxChars = 100_000
const timeout = 60_000

const promptSchema = z.object({
  name: z.string().min(1),
  description: z.string().catch(''),
  arguments: z.array(z.object({ name: z.string(), required: z.boolean().catch(false) })).catch([]),
})
const resultSchema = z.object({ messages: z.array(z.object({ role: z.string(), content: blockSchema })) })

type Prompt = z.output<typeof promptSchema>

export async function listPrompts(connection: Connection): Promise<Prompt[]> {
  if (!connection.offers('prompts')) return []
  const listed = await connection.listAll('prompts/list', 'prompts')
  return listed.slice(0, maxPrompts).flatMap((item) => promptSchema.safeParse(item).data ?? [])
}

export function promptCommand(server: string, prompt: Prompt, connect: () => Promise<Connection>): SlashCommand {
  const name = [server, prompt.name].map((part) => part.replace(/[^\w-]+/g, '-').slice(0, 64)).join(':')
  const hint = prompt.arguments.map(({ name, required }) => (required ? `<${name}>` : `[${name}]`)).join(' ')
  return {
    name,
    description: brief(`${hint} ${prompt.description || `a prompt of the MCP server ${server}`}`.trim(), 160),
    fallback: true,
    isPrompt: true,
    async run(typed, { signal }) {
      const { values, rest } = parseArguments(typed, prompt)
      const missing = prompt.arguments.find(({ name, required }) => required && !Object.hasOwn(values, name))
      if (missing) throw new DshError('usage', brief(`${missing.name} is missing. Write: /${name} ${hint}`, 500))
      const params = { name: prompt.name, arguments: values }
      const { messages } = await (await connect()).request('prompts/get', params, resultSchema, { signal, timeout })
      const parts = messages.map(({ role, content }) => ({ role, ...splitBlocks([content]) }))
      const paragraphs = parts.map(({ role, texts, others }) =>
        [...(role === 'user' ? [] : ['Assistant:']), ...texts, ...others].join(' '),
      )
      const text = [...paragraphs, rest].filter(Boolean).join('\n\n')
      if (text === '' || text.length > maxChars)
        throw new DshError('mcp-error', `/${name} gave ${text.length} characters. A prompt has 1 to ${maxChars}.`)
      return { message: text }
    },
  }
}

/** Words are `name=value`, or fill the arguments in order. The last argument takes all that are left. */
function parseArguments(typed: string, prompt: Prompt): { values: Record<string, string>; rest: string } {
  const names = prompt.arguments.map(({ name }) => name)
  if (names.length === 0) return { values: {}, rest: typed }
  const values = new Map<string, string>()
  const words: string[] = []
  const unquote = (word: string): string => word.replace(/^"(.*)"$|^'(.*)'$/s, '$1$2')
  for (const [word, name, value = ''] of typed.matchAll(/(?:(?:--)?([\w-]+)=)?("[^"]*"|'[^']*'|\S+)/g)) {
    if (name !== undefined && names.includes(name)) values.set(name, unquote(value))
    else words.push(unquote(word))
  }
  const open = names.filter((name) => !values.has(name))
  for (const name of open) {
    const taken = words.splice(0, name === open.at(-1) ? words.length : 1)
    if (taken.length > 0) values.set(name, taken.join(' '))
  }
  return { values: Object.fromEntries(values), rest: words.join(' ') }
}
