// Prepares the mounts that keep protected paths as they are. Each kind of path takes its own:
//
//   a file or folder                 is mounted read-only;
//   a missing path                   gets a placeholder (placeholders.ts), or a stand-in if git reads it (git/stand-ins.ts);
//   a link                           is mounted on itself (link-mounts.ts);
//   a repository's `config`          is covered by a link to a draft (git/config-draft.ts).
import { dirname } from 'node:path'
import { DshError } from '../../kernel/index.ts'
import { lstat, realPath } from '../disk.ts'
import { isGitConfig, openDraft } from './git/config-draft.ts'
import { placeholderView } from './git/placeholder-view.ts'
import { holdStandIns } from './git/stand-ins.ts'
import { canMountLinks, type LinkMount, linksOnTheWay } from './link-mounts.ts'
import { hold, isPlaceholder } from './placeholders.ts'

export interface Guards {
  /** What is mounted read-only on itself. */
  locked: string[]
  /** Folders that are mounted on themselves, so that they cannot be renamed, which would free a name inside. */
  pinned: string[]
  links: LinkMount[]
  /** Further arguments for bwrap. */
  mounts: string[]
  /** Every path that a mount guards. */
  covered: string[]
  /** Cleans up, and returns notes for the model. */
  release(): string[]
}

export function protect(paths: string[], canWrite: (path: string) => boolean, scratch: string): Guards {
  const links = [...new Set(paths.flatMap(linksOnTheWay))].filter(canWrite)
  const loose = links.find((link) => !link.isWellFormed() || !canMountLinks(scratch))
  if (loose) {
    const message = `${loose} is a link on the way to a protected path, and the sandbox cannot guard it here. That takes Perl, Linux 5.12 and a UTF-8 name. Put what it leads to in its place, or ask to run outside the sandbox.`
    throw new DshError('sandbox-unguarded-link', message)
  }
  const targets = [...new Set(paths.map(resolved))].filter((path) => canWrite(path) && !links.includes(path))
  const standIns = holdStandIns(targets)
  const missing = targets.filter((path) => !lstat(path) || isPlaceholder(path))
  const releasePlaceholders = hold(missing)
  const configs = targets.filter((path) => isGitConfig(path) && !hasAbove(targets, path) && canMountLinks(scratch))
  const drafts = configs.map((path) => openDraft(path, scratch))
  const covered = [...targets, ...standIns.counters, ...links]
  return {
    locked: [...targets, ...standIns.counters].filter((path) => !missing.includes(path) && !configs.includes(path)),
    pinned: [...new Set(covered.flatMap((path) => foldersAbove(path).filter(canWrite)))],
    links: [...links.map((link) => ({ link, at: link })), ...drafts.map(({ link }) => link)],
    mounts: [
      ...missing.flatMap((path) => ['--ro-bind', placeholderView(scratch), path]),
      ...drafts.flatMap(({ mount }) => mount),
    ],
    covered,
    release() {
      releasePlaceholders()
      standIns.release()
      return drafts.flatMap((draft) => draft.close())
    },
  }
}

/** A loop of links, or a path that this user cannot follow, leads to nothing that needs a guard. */
export function resolved(path: string): string {
  try {
    return realPath(path)
  } catch {
    return path
  }
}

function hasAbove(folders: string[], path: string): boolean {
  return foldersAbove(path).some((folder) => folders.includes(folder))
}

function foldersAbove(path: string): string[] {
  return path === '/' ? [] : [dirname(path), ...foldersAbove(dirname(path))]
}
