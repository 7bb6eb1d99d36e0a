import { isFolder } from '../base/stat.ts'
import { DshError } from '../kernel/index.ts'
import { realPath } from '../providers/disk.ts'
import type { Harness } from '../seams/harness.ts'
import type { SessionHeader } from '../seams/session.ts'
import { SessionController } from '../session/controller.ts'
import { lastMode, lastModel, modelToGoOnWith, modeToGoOnWith } from '../session/settings.ts'
import { environmentOf, type Settings } from './configure.ts'
import { remoteIdOf } from './remote.ts'
import { type StartOptions, start } from './start.ts'

export interface OpenOptions extends StartOptions {
  /** The stored session to go on with. Without a prefix of its id, this workspace's newest. Absent for a new session. */
  stored?: { prefix?: string; conversation?: boolean }
  /** The id that a new session gets, in place of a random one. */
  newId?: string
  /**
   * What `mode` and `model` mean for a stored session. For a `new-task`, the mode is that of the flags and the
   * configuration. As `defaults`, they give way to what the user chose in the session. Otherwise those given win.
   */
  flagsAre?: 'new-task' | 'defaults'
  /** Called before a stored log is read, which can take a while, so that other work can start meanwhile. */
  onStarted?(harness: Harness): void
}

/** The one way in which every front end gets a session. Closing the controller stops all that this started. */
export async function openSession(options: OpenOptions): Promise<SessionController> {
  const stored = options.stored && (await findStored(options))
  const harness = await start({ ...options, ...stored?.settings })
  try {
    options.onStarted?.(harness)
    const sessions = harness.service('sessions')
    const id = options.newId ?? options.privateSession
    const session = stored ? sessions.open(stored.id) : sessions.create(id ? { id } : {})
    const agent = await harness.service('agents').create(session, { model: stored?.model })
    const last = stored && lastMode(session.header, session.read())
    const overrides = options.flagsAre === 'new-task' || (options.flagsAre !== 'defaults' && options.mode !== undefined)
    const { mode, warning } = modeToGoOnWith(last, agent.ownMode, overrides)
    agent.mode = mode
    // With only some rows mounted, nothing can run in any mode.
    if (warning && !options.only) options.onWarning(warning)
    return new SessionController(harness, agent, last)
  } catch (error) {
    await harness.dispose()
    throw error
  }
}

/** A stored session goes on in its own workspace and preset, so its header is read before the real harness starts. */
async function findStored(options: OpenOptions): Promise<{ id: string; model?: string; settings: Settings }> {
  const reader = await start({ ...options, plugins: [], only: ['secrets', 'sessions'] })
  try {
    const sessions = reader.service('sessions')
    const id = sessions.resolve(options.stored?.prefix, options.stored)
    const header = sessions.header(id)
    if (header.dryRun) {
      const message = `Session ${id} was a dry run: it changed nothing, and its pending writes are gone. Run it afresh.`
      throw new DshError('usage', message)
    }
    if (options.dryRun) throw new DshError('usage', '--dry-run cannot be added to a session that has had effects.')
    const asDefaults = options.flagsAre === 'defaults'
    const last = lastModel(sessions.last(id, 'session/model'), sessions.last(id, 'request/settings'))
    const model = modelToGoOnWith(last, options.model, asDefaults)
    const settings = {
      ...workspaceOf(options, header),
      remoteId: remoteIdOf(header),
      addDir: [...rememberedFolders(options, header), ...(options.addDir ?? [])],
      // Undo needs no preset, and must work even if the session's own is gone.
      ...(!options.only && { preset: options.preset ?? header.preset }),
      // `baseUrl` goes to the provider of this setting. As a default it was given for the default model alone.
      ...(!asDefaults && { model }),
    }
    return { id, model, settings }
  } finally {
    await reader.dispose()
  }
}

/** Where a session works. A `remote` that names another place is refused. */
function workspaceOf(settings: Settings, { id, cwd, remote }: SessionHeader): Pick<Settings, 'cwd' | 'remote'> {
  if (!remote && !isFolder(cwd)) {
    if (settings.here) return { cwd: settings.cwd, remote }
    const advice = `If it was moved, go to its new place and add --here to the command, as in: dsh --resume ${id} --here`
    throw new DshError('usage', `Session ${id} worked in ${cwd}, which is not a folder any more. ${advice}`)
  }
  if (settings.remote === undefined || environmentOf(settings).remote === remote) return { cwd, remote }
  throw new DshError('usage', `Session ${id} works in ${remote ?? cwd}, not in ${settings.remote}. Leave out --remote.`)
}

/** The folders that the session began with stay open, unless they have gone or become links. The user is told. */
function rememberedFolders({ only, onWarning }: OpenOptions, { addDirs = [] }: SessionHeader): string[] {
  const kept = addDirs.filter((path) => isFolder(path) && realPath(path) === path)
  for (const path of only ? [] : addDirs)
    onWarning(`This session began with --add-dir ${path}, which ${kept.includes(path) ? 'stays open' : 'has gone'}.`)
  return kept
}
