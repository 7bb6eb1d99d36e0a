// The two tools through which a program lists and reads a server's resources.
import { z } from 'zod'
import type { Call, Tool } from '../../seams/tools.ts'
import type { Connection } from './connection.ts'

export type Request<Result> = (
  connection: Connection,
  options: { signal: AbortSignal; timeout: number },
) => Promise<Result>
/** Runs a request on the server's connection, for a call. */
export type Send = <Result>(call: Call, request: Request<Result>) => Promise<Result>

const text = z.string().optional()
const lenient = text.catch(undefined)
const listedSchema = z.object({
  uri: lenient,
  uriTemplate: lenient,
  name: lenient,
  description: lenient,
  mimeType: lenient,
})
const partSchema = z.object({ uri: lenient, mimeType: lenient, text: lenient, blob: lenient })
const readInput = z.object({ uri: z.string() })

/** Many servers announce resources and have none. Their tools would only lengthen the prompt. */
export async function hasResources(connection: Connection): Promise<boolean> {
  if (!connection.offers('resources')) return false
  const pages = await Promise.all([
    connection.firstPage('resources/list', 'resources'),
    connection.firstPage('resources/templates/list', 'resourceTemplates'),
  ])
  return pages.flat().length > 0
}

export function resourceTools(send: Send): Tool[] {
  const list: Tool = {
    name: 'list_resources',
    description: '',
    input: z.object({}),
    output: z.array(z.object({ uri: z.string(), name: text, description: text, mimeType: text })),
    run: (_, { call }) =>
      send(call, async (connection, options) => {
        const plain = await connection.listAll('resources/list', 'resources', options)
        const templates = await connection.listAll('resources/templates/list', 'resourceTemplates', options)
        return [...plain, ...templates].flatMap((item) => {
          const { uriTemplate, uri = uriTemplate, ...rest } = listedSchema.safeParse(item).data ?? {}
          return uri === undefined ? [] : [{ uri, ...rest }]
        })
      }),
  }
  const read: Tool<typeof readInput> = {
    name: 'read_resource',
    description: 'Fill in any {part} of the uri. blob is base64.',
    input: readInput,
    output: z.array(z.object({ uri: text, mimeType: text, text, blob: text })),
    run: ({ uri }, { call }) =>
      send(call, async (connection, options) => {
        const schema = z.object({ contents: z.array(partSchema) })
        return (await connection.request('resources/read', { uri }, schema, options)).contents
      }),
  }
  return [list, read as Tool]
}
