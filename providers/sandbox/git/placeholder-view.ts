import { existsSync, mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'

/**
 * The folder that a command sees in the place of a placeholder. `git clean -d`, which `git stash -u` runs too, fails on
 * a folder that it cannot remove, but it leaves alone one with a repository somewhere inside. `git status` and
 * `git add` never look into a folder named `.git`. So an empty repository in such a folder satisfies them all.
 */
export function placeholderView(scratch: string): string {
  const view = join(scratch, 'placeholder')
  const repository = join(view, '.git', '.git')
  if (existsSync(view)) return view
  for (const name of ['objects', 'refs']) mkdirSync(join(repository, name), { recursive: true })
  // git accepts a link as HEAD, and a search then finds no text here.
  symlinkSync('refs/', join(repository, 'HEAD'))
  return view
}
