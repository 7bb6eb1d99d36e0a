import { createContext } from 'preact'
import type { Routes } from '../../api.ts'
import { api } from './server.ts'

export interface Note {
  text: string
  failure?: boolean
}

/** Does something for the user, and shows the text that it gives or the error that it throws. */
export const Attempt = createContext<(work: () => Promise<unknown>) => Promise<void>>(async () => {})

/** Sends a message or a command, and goes to the session that it opens. Gives the command's answer. */
export async function send(
  id: string,
  body: Routes['POST /api/sessions/:id/messages'][0],
): Promise<string | undefined> {
  const { text, open } = await api('POST /api/sessions/:id/messages', { id }, body)
  if (open) location.hash = `#/chat/${open}`
  return text
}
