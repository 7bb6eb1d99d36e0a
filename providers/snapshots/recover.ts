import { join } from 'node:path'
import { z } from 'zod'
import { allOf } from '../../base/events.ts'
import { pathFromBytes } from '../../base/path-bytes.ts'
import { isSuspension } from '../../base/suspension.ts'
import { codeOf, messageOf } from '../../kernel/index.ts'
import type { Snapshot } from '../../seams/events.ts'
import type { Session } from '../../seams/session.ts'
import { changesIn } from './added-folder.ts'
import { Claim, heartbeatMs, storeFolder } from './claims.ts'
import { type Difference, type Entry, splitPath, unknownFile } from './entry.ts'
import { interpret } from './interpret.ts'
import { readJournal } from './journal.ts'
import { logChanges, type Owner } from './log-changes.ts'
import { type Place, treeOptions } from './store.ts'
import { Tree, type TreeOptions } from './tree.ts'

const claimNote = z.object({
  journal: z.string(),
  bytes: z.number(),
  scannedAt: z.number(),
  call: z.number(),
  uncertain: z.string().optional(),
})
/** The note that goes with a snapshot which is a git tree. A power cut may have cost the claim its note. */
const gitTreeNote = z.object({ folders: z.array(z.tuple([z.string(), z.number()])) }).catch({ folders: [] })

/** Logs what the shell had changed when a crash cut the session off. Gives the problem, if that was not possible. */
export async function recover(session: Session, place: Place, signal: AbortSignal): Promise<string | undefined> {
  const store = storeFolder(place.home, place.root)
  const claim = new Claim(store, session.header.id)
  const found = claim.find()
  if (!found) return undefined
  const marks = allOf(session.read(), 'file/snapshot')
  const closed = new Set(marks.map(({ data }) => data.closes))
  const open = marks.filter(({ seq, data }) => !data.closes && !data.problem && !closed.has(seq))
  const options = treeOptions(place, signal)
  const note = claimNote.safeParse(found.note).data
  const last = open.at(-1)?.data
  const call = note?.call ?? last?.call ?? 0
  const owner: Owner = { session, call, uncertain: note?.uncertain, untilMs: found.aliveAt + 2 * heartbeatMs }
  let problem: string | undefined
  try {
    if (note) {
      const entries = readJournal(join(store, 'journals', note.journal), note.bytes)
      await logChanges(owner, changesIn(place, await scanFrom(entries, options), note.scannedAt), options.objects)
    } else if (last?.before) {
      const differences = await compareWithGitTree(last.before, gitTreeNote.parse(found.note).folders, options)
      await logChanges({ ...owner, shared: true }, interpret(differences, 0), options.objects)
    } else if (last) {
      problem = 'the record of the workspace did not survive the crash'
    }
  } catch (error) {
    if (codeOf(error) === 'log-write' || isSuspension(error) || signal.aborted) throw error
    problem = messageOf(error)
  }
  for (const { seq, data } of open) session.append('file/snapshot', { call: data.call, closes: seq, problem })
  if (open.length === 0 && problem) session.append('file/snapshot', { call, problem })
  session.sync()
  claim.release()
  return problem
}

async function scanFrom(entries: Map<string, Entry>, options: TreeOptions): Promise<Difference[]> {
  const tree = new Tree(options, entries)
  try {
    return await tree.refresh()
  } finally {
    tree.close()
  }
}

/** A log may hold its snapshot as a git tree in the store, with a list of what that tree leaves out. */
async function compareWithGitTree(
  { tree, modes, left }: Snapshot,
  folders: [path: string, mode: number][],
  options: TreeOptions,
): Promise<Difference[]> {
  const blank = { ...unknownFile, unkept: undefined }
  const folderModes = new Map(folders)
  const entries = new Map<string, Entry>(folders.map(([path, mode]) => [path, { ...blank, kind: 'folder', mode }]))
  const listing = pathFromBytes(await options.git(['ls-tree', '-r', '-t', '-l', '-z', tree]))
  for (const line of listing.split('\0').slice(0, -1)) {
    const [, mode = '', object = '', size = '', path = ''] = /^(\d+) \w+ (\w+) +(\S+)\t(.*)$/s.exec(line) ?? []
    if (mode === '040000') entries.set(path, { ...blank, kind: 'folder', mode: folderModes.get(path) ?? 0o755 })
    else if (mode === '120000') {
      const target = pathFromBytes(await options.git(['cat-file', 'blob', object]))
      entries.set(path, { ...blank, kind: 'link', target })
    } else {
      const bits = (Object.hasOwn(modes, path) ? modes[path] : undefined) ?? Number.parseInt(mode.slice(3), 8)
      entries.set(path, { ...blank, mode: bits, size: Number(size), object })
    }
  }
  const leftOut = new Set(left.map((name) => name.replace(/\/$/, '')))
  const isLeftOut = (path: string): boolean => path !== '' && (leftOut.has(path) || isLeftOut(splitPath(path)[0]))
  return (await scanFrom(entries, options)).filter(({ path }) => !isLeftOut(path))
}
