// typescript-language-server is a front for tsserver. It publishes nothing when a clean file stays clean, and leaves
// changes on disk to watchers that may lag behind an edit. So tsserver is asked directly, by a command that it offers.

import type { MessageConnection } from 'vscode-jsonrpc/node'
import { z } from 'zod'
import { messageOf } from '../../../kernel/index.ts'
import type { Diagnostic } from './protocol.ts'

const command = 'typescript.tsserverRequest'
const severities = ['error', 'warning', 'message', 'suggestion']
const offering = z.object({ executeCommandProvider: z.object({ commands: z.array(z.string()) }) })
const answer = z.object({
  body: z.array(
    z.object({
      start: z.object({ line: z.number(), offset: z.number() }),
      text: z.string(),
      code: z.number().optional(),
      category: z.string(),
    }),
  ),
})

/** While a project loads, a second tsserver would answer from the open file alone. Other servers have no such key. */
export const initializationOptions = { tsserver: { useSyntaxServer: 'never' } }

export function isBehind(capabilities: unknown): boolean {
  return offering.safeParse(capabilities).data?.executeCommandProvider.commands.includes(command) ?? false
}

export async function reload(connection: MessageConnection): Promise<void> {
  const request = ['reloadProjects', {}, { expectsResult: false }]
  await connection.sendRequest('workspace/executeCommand', { command, arguments: request }).catch((error) => {
    // Version 5.1 passes the request on, and then trips over the answer that it was told not to expect.
    if (!messageOf(error).includes("(reading 'catch')")) throw error
  })
}

export async function diagnostics(connection: MessageConnection, file: string): Promise<Diagnostic[]> {
  const ask = async (kind: string): Promise<unknown> =>
    connection.sendRequest('workspace/executeCommand', { command, arguments: [`${kind}DiagnosticsSync`, { file }] })
  const answers = await Promise.all(['syntactic', 'semantic', 'suggestion'].map(ask))
  return answers
    .flatMap((it) => answer.parse(it).body)
    .map(({ start, text, code, category }) => ({
      range: { start: { line: start.line - 1, character: start.offset - 1 } },
      severity: severities.indexOf(category) + 1 || 1,
      code,
      message: text,
    }))
}
