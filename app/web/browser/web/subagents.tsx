// The links between a session and its subagents, as the chat shows them.
import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { CallRecord } from '../../../../seams/records.ts'
import { SubagentCalls } from '../inspector/subagent.tsx'
import { useLoaded } from './hooks.ts'
import { inspectorLink } from './position.ts'
import { api } from './server.ts'

/** A number that rises every second while `active`, for asking again about what the stream does not carry. */
export function useTicks(active: boolean): number {
  const [ticks, setTicks] = useState(0)
  useEffect(() => {
    if (!active) return
    const timer = setInterval(() => document.hidden || setTicks((count) => count + 1), 1000)
    return () => clearInterval(timer)
  }, [active])
  return ticks
}

/** The calls of the subagent that `record` started. */
export function Subagent({
  record,
  session,
  busy,
}: {
  record: CallRecord
  session: string
  busy: boolean
}): VNode | null {
  const running = busy && !record.result
  const ticks = useTicks(running)
  const { value } = useLoaded(
    () => api('GET /api/sessions/:id/subagents/:call', { id: session, call: record.id }),
    [ticks, running],
  )
  return value ? <SubagentCalls report={value} linkTo={inspectorLink} /> : null
}

/** Leads from a subagent's session back to the call that started it. */
export function ParentLink({ session }: { session: string }): VNode | null {
  const { value: parent } = useLoaded(() => api('GET /api/sessions/:id/parent', { id: session }), [session])
  if (!parent) return null
  return (
    <p class="banner">
      This is a subagent's session.
      <a href={inspectorLink(parent.session, parent.call)}>The call that started it</a>
      <a href={`#/chat/${parent.session}`}>Its parent's chat</a>
    </p>
  )
}
