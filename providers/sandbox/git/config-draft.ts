// How a command changes a repository's settings without writing `.git/config`.
//
// In the sandbox that path is a link to a draft, a copy that only this command sees. git follows the link, so
// `git branch -m` or `git push -u` works as it always does. dsh compares the draft with what it was, and saves the
// harmless changes (base/git-settings.ts) in the real file. No text of the draft is copied there: git writes each value.
import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { isEverydayKey, isEverydaySetting } from '../../../base/git-settings.ts'
import { brief } from '../../../base/text.ts'
import { messageOf } from '../../../kernel/index.ts'
import { lstat } from '../../disk.ts'
import type { LinkMount } from '../link-mounts.ts'
import { maxBytes, readPlainFile } from '../plain-file.ts'

type Settings = Map<string, string[]>

export interface Draft {
  link: LinkMount
  /** The arguments for bwrap that show the draft to the command. */
  mount: string[]
  /** Saves what is left to save, and says what was not saved. */
  close(): string[]
}

const maxChangedValues = 200

export function isGitConfig(path: string): boolean {
  if (basename(path) !== 'config' || !path.isWellFormed() || !lstat(join(dirname(path), 'HEAD'))) return false
  const stat = lstat(path)
  return stat?.isFile() === true && stat.size <= maxBytes
}

export function openDraft(path: string, scratch: string): Draft {
  const folder = fs.mkdtempSync(join(scratch, 'git-'))
  const shared = join(folder, 'shared')
  const inSandbox = join('/run', basename(folder))
  const original = fs.readFileSync(path)
  fs.mkdirSync(shared)
  fs.writeFileSync(join(shared, 'config'), original)
  fs.symlinkSync(join(inSandbox, 'config'), join(folder, 'link'))
  let seen: Buffer = original
  let saved: Settings | undefined
  let problem: string | undefined

  function save(): void {
    try {
      const text = readPlainFile(join(shared, 'config'))
      if (text.equals(seen)) return
      saved ??= parse(original)
      const draft = parse(text)
      const { accepted, refused } = review(saved, draft)
      write(path, join(folder, 'next'), new Map(accepted.map((key) => [key, draft.get(key) ?? []])))
      for (const key of accepted) saved.set(key, draft.get(key) ?? [])
      problem = refused.length > 0 ? `these need the user's approval: ${brief(refused.join(', '), 300)}` : undefined
      seen = text
    } catch (error) {
      problem = brief(messageOf(error), 300)
    }
  }

  // A job or a terminal can last for hours, so changes are saved as they come.
  const file = join(shared, 'config')
  fs.watchFile(file, { interval: 200, persistent: false }, save)
  function close(): string[] {
    fs.unwatchFile(file, save)
    save()
    fs.rm(folder, { recursive: true, force: true }, () => {})
    const advice = `To ask the user, run the command again with ${dirname(path)} in escalate.paths.`
    return problem ? [`Changes to ${path} were not saved (${problem}). ${advice}`] : []
  }
  return { link: { link: join(folder, 'link'), at: path }, mount: ['--bind', shared, inSandbox], close }
}

/** This runs outside the sandbox, so it is the system's git, whatever the workspace has put on the PATH. */
function gitConfig(args: string[], input?: Buffer): string {
  const env = { PATH: '/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin' }
  const options = { cwd: '/', env, input, stdio: 'pipe', timeout: 5000, encoding: 'utf8' } as const
  return execFileSync('git', ['config', '--no-includes', ...args], options)
}

function parse(text: Buffer): Settings {
  const settings: Settings = new Map()
  for (const entry of gitConfig(['--file', '-', '--null', '--list'], text).split('\0').filter(Boolean)) {
    const [key = '', ...lines] = entry.split('\n')
    const values = settings.get(key) ?? []
    values.push(lines.length > 0 ? lines.join('\n') : 'true')
    settings.set(key, values)
  }
  return settings
}

/** Sorts the keys that changed. A remote or a branch is saved whole or not at all. */
function review(before: Settings, after: Settings): { accepted: string[]; refused: string[] } {
  const keys = [...new Set([...before.keys(), ...after.keys()])]
  const valuesOf = (key: string): string[] => after.get(key) ?? []
  const changed = keys.filter((key) => !isDeepStrictEqual(before.get(key) ?? [], valuesOf(key)))
  if (changed.length > maxChangedValues || changed.flatMap(valuesOf).length > maxChangedValues)
    throw new Error(`more than ${maxChangedValues} settings changed`)
  // A file that has lost other settings was overwritten, not edited.
  if (changed.some((key) => !after.has(key) && !isEverydayKey(key))) return { accepted: [], refused: changed }

  const urlKeys = keys.filter((key) => /^remote\..+\.url$/.test(key))
  const urls = urlKeys.flatMap((key) => before.get(key) ?? [])
  const ownerOf = (key: string): string => /^(.+\..+)\./.exec(key)?.[1] ?? key
  const refusedOwners = (remotes: string[]): string[] =>
    changed
      .filter((key) => !valuesOf(key).every((value) => isEverydaySetting(key, value, { remotes, urls })))
      .map(ownerOf)
  const refusedRemotes = refusedOwners([])
  const remotes = urlKeys
    .filter((key) => (refusedRemotes.includes(ownerOf(key)) ? before : after).get(key)?.length)
    .map((key) => ownerOf(key).slice('remote.'.length))
  const owners = refusedOwners(remotes)
  const refused = changed.filter((key) => owners.includes(ownerOf(key)))
  return { accepted: changed.filter((key) => !refused.includes(key)), refused }
}

/** The changes are made in a copy. The real file is overwritten, as a rename would take it out of its mounts. */
function write(path: string, copy: string, changes: Settings): void {
  if (changes.size === 0) return
  const current = readPlainFile(path)
  const present = parse(current)
  fs.writeFileSync(copy, current)
  for (const [key, values] of changes) {
    if (present.has(key)) gitConfig(['--file', copy, '--unset-all', '--', key])
    for (const value of values) gitConfig(['--file', copy, '--add', '--', key, value])
  }
  if (!readPlainFile(path).equals(current)) throw new Error('another program changed the file meanwhile')
  const text = fs.readFileSync(copy)
  const descriptor = fs.openSync(path, fs.constants.O_WRONLY | fs.constants.O_NOFOLLOW)
  try {
    // Blank lines cover the old end, so that a git that reads before the file is cut finds no broken line.
    fs.writeFileSync(descriptor, Buffer.concat([text, Buffer.alloc(Math.max(0, current.length - text.length), '\n')]))
    fs.ftruncateSync(descriptor, text.length)
  } finally {
    fs.closeSync(descriptor)
  }
}
