import { machine, type } from 'node:os'
import { posix } from 'node:path'
import { isWithheld } from '../../base/guidance.ts'
import { collect } from '../../base/process-output.ts'
import { compareText } from '../../base/text.ts'
import type { Injected } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { Command } from '../../seams/subprocess.ts'
import { listNames } from './names.ts'

export interface Survey {
  ctx: Injected<'fs' | 'subprocess' | 'environment'>
  agent: Agent
  /** Aborts when the time for the briefing is up. */
  signal: AbortSignal
}

/** The tokens that each list may take. With the fixed words, they add up to less than 600. */
export const tokenShares = { branch: 50, tree: 270, scripts: 140 }

/** What a command printed. Throws if its exit code is not one of those expected. */
export async function outputOf({ ctx, signal }: Survey, command: Command, exitCodes = [0]): Promise<string> {
  signal.throwIfAborted()
  const { exitCode, stdout } = await collect(await ctx.subprocess.spawn(command), { signal })
  if (exitCode === null || !exitCodes.includes(exitCode)) throw new Error(`${command.argv[0]} failed.`)
  return stdout.toString()
}

export async function* describeSystem(survey: Survey): AsyncIterable<string> {
  const now = new Date()
  const localDate = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10)
  yield `Date: ${localDate}.`
  const system = survey.ctx.environment.remote
    ? await outputOf(survey, { argv: ['uname', '-sm'], cwd: '/' })
    : `${type()} ${machine()}`
  yield ` OS: ${listNames(system.replace('Darwin', 'macOS').trim().split(' '), 20)}.`
}

/** Reads the top folder alone, so that the size of the repository does not matter. */
export async function* describeTree(survey: Survey): AsyncIterable<string> {
  const { root } = survey.ctx.fs
  async function namesOf(...tests: string[]): Promise<string[]> {
    const argv = ['find', root, '-mindepth', '1', '-maxdepth', '1', '!', '-name', '.git', ...tests, '-print0']
    const paths = (await outputOf(survey, { argv, cwd: '/' })).split('\0').slice(0, -1)
    return paths.map((path) => posix.basename(path)).sort(compareText)
  }
  const [folders, files] = await Promise.all([namesOf('-type', 'd'), namesOf('!', '-type', 'd')])
  const all = [...folders.map((name) => `${name}/`), ...files]
  const dotfilesLast = [...all.filter((name) => name[0] !== '.'), ...all.filter((name) => name[0] === '.')]
  yield `Top of the tree: ${listNames(visible(survey, dotfilesLast), tokenShares.tree) || '(empty)'}`
}

/** Policy is asked only about as many names as are taken. A folder is hidden if all that is in it would be. */
function* visible({ ctx, agent }: Survey, names: string[]): Iterable<string> {
  for (const name of names) {
    const path = posix.resolve(ctx.fs.root, name)
    if (!isWithheld(agent, path) && !(name.endsWith('/') && isWithheld(agent, `${path}/any`))) yield name
  }
}
