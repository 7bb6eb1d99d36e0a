// git obeys `commondir` and `config.worktree` in a git folder, so a command must not create them. A mount needs a path
// that exists, and git fails on a folder with either name. While commands run, each is therefore a file that changes
// nothing. A placeholder beside it counts the commands that rely on it. One that a crash leaves behind is harmless.
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename } from 'node:path'
import { nativePath } from '../../../base/path-bytes.ts'
import { lstat } from '../../disk.ts'
import { hold, sweep } from '../placeholders.ts'

const neutralTexts = new Map([
  ['commondir', './\n'],
  ['config.worktree', '# An empty stand-in, which dsh removes when its commands have ended.\n'],
])

const counterOf = (path: string): string => `${path}.dsh-held`

function isStandIn(path: string): boolean {
  const text = neutralTexts.get(basename(path))
  const stat = text === undefined ? undefined : lstat(path)
  return stat?.isFile() === true && stat.size === text?.length && readFileSync(nativePath(path), 'utf8') === text
}

/** Makes stand-ins for those of `paths` that need one. The counters must be read-only to the command as well. */
export function holdStandIns(paths: string[]): { counters: string[]; release(): void } {
  const files = paths.filter((path) => neutralTexts.has(basename(path)) && (!lstat(path) || isStandIn(path)))
  const counters = files.map(counterOf)
  const releaseCounters = hold(counters)
  for (const path of files.filter((path) => !lstat(path)))
    writeFileSync(nativePath(path), neutralTexts.get(basename(path)) ?? '', { flag: 'wx' })
  function release(): void {
    releaseCounters()
    sweepStandIns(files)
  }
  return { counters, release }
}

/** Removes the stand-ins that no living command relies on. */
export function sweepStandIns(paths: string[]): void {
  for (const path of paths.filter(isStandIn)) {
    sweep([counterOf(path)])
    if (!lstat(counterOf(path))) rmSync(nativePath(path), { force: true })
  }
}
