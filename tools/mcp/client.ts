// What dsh offers a server: its roots, questions to the user, and an ear for changes to the server's lists.
import { basename } from 'node:path'
import { pathToFileURL } from 'node:url'
import { Client } from '@modelcontextprotocol/client'
import pLimit from 'p-limit'
import type { Call } from '../../seams/tools.ts'
import type { Reader, ServerConfig } from './config.ts'
import { elicit } from './elicitation.ts'

export interface ClientOwner {
  name: string
  reader: Reader
  /** The call on whose behalf the server may ask the user something. */
  currentCall(): Call | undefined
  changed(list: 'tools' | 'prompts' | 'resources'): void
}

export function createClient(mode: 'legacy' | 'auto', config: ServerConfig, owner: ClientOwner): Client {
  const { cwd, remote, addedFolders = [] } = owner.reader.environment
  const offersRoots = config.roots ?? (!remote && !namesItsOwnFolders(config))
  const lists = ['tools', 'prompts', 'resources'] as const
  const listChanged = Object.fromEntries(
    lists.map((list) => [list, { autoRefresh: false, debounceMs: 0, onChanged: () => owner.changed(list) }]),
  )
  const capabilities = { elicitation: { form: {} }, ...(offersRoots && { roots: {} }) }
  const client = new Client(
    { name: 'dsh', version: '0.1.0' },
    { versionNegotiation: { mode }, listChanged, capabilities },
  )
  // Some servers notify without having said that they would.
  for (const list of lists)
    client.setNotificationHandler(`notifications/${list}/list_changed`, () => owner.changed(list))
  const roots = [cwd, ...addedFolders].map((folder) => ({ uri: pathToFileURL(folder).href, name: basename(folder) }))
  if (offersRoots) client.setRequestHandler('roots/list', () => ({ roots }))
  const oneFormAtATime = pLimit(1)
  client.setRequestHandler('elicitation/create', ({ params }, { mcpReq }) =>
    oneFormAtATime(() => elicit(owner.name, params, owner.currentCall(), mcpReq.signal)),
  )
  return client
}

/** The reference filesystem server would drop the folders in its arguments for the roots, against the user's choice. */
function namesItsOwnFolders({ command = '', args }: ServerConfig): boolean {
  return [command, ...args].slice(0, -1).some((word) => /server-filesystem|mcp\/filesystem/.test(word))
}
