// How the shell's changes get into the log.
//
// File tools log their own changes, but a command can change anything. So dsh keeps a tree of the workspace in memory
// (tree.ts), with each file's content in a store (objects.ts). It brings the tree up to date whenever an activity begins
// or ends, and gives the differences to whatever was running in between (recorder.ts):
//
//   await tools.bash({ command: 'rm a' })      // scan, run, scan: the deletion is logged on this call
//   await tools.needsApproval()                // the user edits b meanwhile
//   await tools.job_start({ command: 'make' }) // the first scan finds b, which is nobody's, and is not logged
//   await tools.llm({ prompt })                // what changes now is logged on the job, as uncertain
//
// In a large workspace a watcher says where to look (watcher.ts). While anything runs, a claim on disk (claims.ts)
// points to the tree in a journal (journal.ts), from which recovery logs the changes after a crash (recover.ts).
import { join } from 'node:path'
import { displayPath, isInside } from '../../base/paths.ts'
import { createSharedResources } from '../../base/shared-resources.ts'
import { statIfReachable } from '../../base/stat.ts'
import { definePlugin, type Injected } from '../../kernel/index.ts'
import type { Session } from '../../seams/session.ts'
import { Activities } from './activities.ts'
import { checkStore } from './check.ts'
import { namesIn, storeFolder } from './claims.ts'
import { type LinkedFile, Recorder } from './recorder.ts'

/** All the sessions of this process in one workspace share a recorder. */
const recorders = createSharedResources()

export default definePlugin({
  name: 'snapshots',
  inject: ['environment', 'fs'],
  apply(ctx) {
    for (const root of [ctx.fs.root, ...(ctx.environment.addedFolders ?? [])]) recordFolder(ctx, root)
  },
})

function recordFolder(ctx: Injected<'environment' | 'fs'>, root: string): void {
  const { home, variables, addedFolders = [] } = ctx.environment
  const addedTo = root === ctx.fs.root ? undefined : ctx.fs.root
  const { resource: recorder, release } = recorders.acquire(
    `${storeFolder(home, root)} ${variables.PATH} ${addedTo}`,
    () => new Recorder({ root, home, addedTo, searchPath: variables.PATH }),
  )
  const activities = new Activities(recorder, (message) => ctx.emit('warning', message))
  ctx.effect(() => () => activities.endAll().finally(release))

  const recoveries = new WeakMap<Session, Promise<void>>()
  function recoverOnce(session: Session): Promise<void> {
    const recovery = recoveries.get(session) ?? recover(session)
    recoveries.set(session, recovery)
    return recovery
  }
  async function recover(session: Session): Promise<void> {
    await recoverSubagents(session)
    const problem = await recorder.recover(session)
    if (problem) ctx.emit('warning', `What the shell changed before dsh was interrupted cannot be undone: ${problem}.`)
  }
  /** Undo takes a session with its subagents, and a crash may have cut off one of theirs. */
  async function recoverSubagents({ header }: Session): Promise<void> {
    const sessions = ctx.get('sessions')
    const claimed = namesIn(join(storeFolder(home, root), 'claims'))
    if (!sessions || claimed.every((id) => id === header.id)) return
    const all = new Map(sessions.list().map((entry) => [entry.header.id, entry]))
    const descends = (id: string): boolean => {
      const parent = all.get(id)?.header.parent?.session
      return parent !== undefined && (parent === header.id || descends(parent))
    }
    for (const id of claimed.filter((id) => descends(id) && !all.get(id)?.live)) {
      const subagent = sessions.open(id)
      await recorder.recover(subagent).finally(() => subagent.close())
    }
  }

  /** A write waits for one recorder only, so that two sessions with crossed folders cannot wait for each other. */
  async function isRecordedHere(given: string): Promise<boolean> {
    const real = await ctx.fs.realPath(given)
    return root === ([ctx.fs.root, ...addedFolders].find((folder) => isInside(folder, real)) ?? ctx.fs.root)
  }

  /** Nothing for a file with one name, or for a path that the tool itself will refuse. */
  async function linkedFile(given: string): Promise<LinkedFile | undefined> {
    const real = await ctx.fs.realPath(given).catch(() => undefined)
    const stat = real === undefined ? undefined : statIfReachable(real)
    return real && stat?.isFile() && stat.nlink > 1 ? { path: displayPath(root, real), inode: stat.ino } : undefined
  }

  ctx.on('snapshots/recover', async (session) => {
    await recoverOnce(session)
    await recorder.catchUp()
  })
  ctx.on('tools/execute', async (call, next) => {
    if (!call.parent) await recoverOnce(call.agent.session)
    const { write } = call.tool.access?.(call.args) ?? {}
    try {
      if (activities.runsShell(call)) return await activities.during(call, next)
      if (write !== undefined && !call.tool.composite) {
        if (addedFolders.length > 0 && !(await isRecordedHere(write))) return await next()
        const linked = await linkedFile(write)
        if (linked) return await activities.writeLinked(call, linked, next)
        return await recorder.write(async () => displayPath(root, await ctx.fs.realPath(write)), next)
      }
      await activities.endLingering(call.agent)
      return await next()
    } finally {
      if (!call.parent) await activities.endProgram(call)
    }
  })
  ctx.on('shell/spawn', async ({ call }, next) => {
    const child = await next()
    if (call.tool.access?.(call.args).background) activities.follow(call, child)
    return child
  })
  ctx.on('tools/pre-execute', async (_, next) => {
    const decision = await next()
    if (decision.kind === 'ask') await activities.endLingering()
    return decision
  })
  // A shell call of the model's own that a crash cut off is settled without being executed.
  ctx.on('tools/post-execute', async ({ call }, next) => {
    if (call.earlier && !call.parent) await recoverOnce(call.agent.session)
    return next()
  })
  ctx.on('snapshots/check', () => checkStore({ root, home }))
  ctx.on('agent/closing', (agent) => activities.endAll(agent))
  ctx.on('session/event', ({ type, data }) => {
    // The first scan can run while the model is still writing the command.
    if (type === 'assistant/chunk' && data.kind === 'args' && /\.bash\b/.test(data.text)) recorder.prepare()
    // What undo and redo have just written is not the work of a job that happens to be running.
    if (/^(undo|redo)$/.test(type)) recorder.catchUp({ discard: true }).catch(() => {})
  })
}
