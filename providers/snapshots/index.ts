import { definePlugin, messageOf } from '../../kernel/index.ts'
import { allOf, type Snapshot } from '../../seams/events.ts'
import type { Call } from '../../seams/tools.ts'
import { SnapshotStore } from './store.ts'

interface Window {
  seq: number
  before: Snapshot
  /** The latest shell call in it, to which its changes are put down. */
  call: number
  agent: Call['agent']
  shared: boolean
}

/**
 * Turns what the shell changes into `file/change` events. A window opens before a shell call, and closes before
 * the next write by a file tool or at the end of the program, so that all changes are logged in their order.
 */
export default definePlugin({
  name: 'snapshots',
  inject: ['environment', 'fs', 'subprocess'],
  apply(ctx) {
    const store = new SnapshotStore(ctx.fs, ctx.subprocess, ctx.environment.home)
    let window: Window | undefined
    let queue: Promise<unknown> = Promise.resolve()
    let running = 0
    const inTurn = (work: () => Promise<void>): Promise<void> => {
      const done = queue.then(work)
      queue = done.catch(() => {})
      return done
    }

    async function open({ id: call, agent }: Call): Promise<void> {
      if (window?.agent === agent) return void Object.assign(window, { call, shared: true })
      await close()
      const taken = await store.take().then(
        (before) => ({ before }),
        (error) => ({ problem: messageOf(error) }),
      )
      const { seq } = agent.session.append('file/snapshot', { call, ...taken })
      agent.session.sync()
      if ('before' in taken) window = { seq, before: taken.before, call, agent, shared: false }
    }

    async function close(): Promise<void> {
      if (!window) return
      const { seq, before, call, agent, shared } = window
      const { session } = agent
      window = undefined
      try {
        const after = await store.take()
        for (const change of await store.changes(before, after))
          session.append('file/change', { call, ...change, shared: shared || undefined })
        session.append('file/snapshot', { call, closes: seq })
        // Another command is still at work, so its changes need a window too.
        if (running > 0)
          window = {
            seq: session.append('file/snapshot', { call, before: after }).seq,
            before: after,
            call,
            agent,
            shared: true,
          }
      } catch (error) {
        session.append('file/snapshot', { call, closes: seq, problem: messageOf(error) })
      }
    }

    /** After a crash, takes up the window that was open. */
    function reopen({ agent, id }: Call): void {
      const last = allOf(agent.session.read(id), 'file/snapshot').at(-1)
      if (!window && last?.data.before)
        window = { seq: last.seq, before: last.data.before, call: last.data.call, agent, shared: true }
    }

    ctx.on('tools/execute', async (call, next) => {
      const { command, write, escalate } = call.tool.access?.(call.args) ?? {}
      const shell = command !== undefined && (call.agent.mode !== 'read-only' || escalate !== undefined)
      if (call.earlier && !call.parent) reopen(call)
      if (write !== undefined && window) await inTurn(close)
      if (shell) await inTurn(() => open(call))
      if (shell) running++
      try {
        return await next()
      } finally {
        if (shell) running--
        if (!call.parent && window) await inTurn(close)
      }
    })
  },
})
