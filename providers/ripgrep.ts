import { posix } from 'node:path'
import { collect } from '../base/process-output.ts'
import { DshError } from '../kernel/index.ts'
import type { FileSystem, Match } from '../seams/fs.ts'
import type { Subprocess } from '../seams/subprocess.ts'

interface Text {
  text?: string
  bytes?: string
}

interface MatchLine {
  data: { path: Text; lines: Text; line_number: number }
}

/** Only the workspace's own git rules apply, so that results do not depend on the machine. */
const walking = ['--no-config', '--hidden', '--no-ignore-dot', '--no-ignore-global', '--glob=!.git']

/** Listing and searching through ripgrep, wherever `subprocess` runs it. */
export function ripgrep(
  subprocess: Subprocess,
  { root, stat }: Pick<FileSystem, 'root' | 'stat'>,
  locate: () => Promise<string>,
): Pick<FileSystem, 'list' | 'search'> {
  async function inRepository(folder: string): Promise<boolean> {
    const git = posix.join(folder, '.git')
    if ((await stat(`${git}/HEAD`)) || (await stat(git))?.kind === 'file') return true
    return folder !== '/' && inRepository(posix.dirname(folder))
  }

  async function run(args: string[], signal: AbortSignal): Promise<string> {
    // Inside a repository this flag would also apply the rules of the folders above it.
    const anywhere = (await inRepository(root)) ? [] : ['--no-require-git']
    const argv = [await locate(), ...walking, ...anywhere, '--no-messages', '--no-ignore-messages', ...args]
    const child = await subprocess.spawn({ argv, cwd: root })
    const { exitCode, stdout, stderr } = await collect(child, { signal })
    // An unreadable file is exit code 2 with no message, and does not spoil the rest.
    if (exitCode === 0 || exitCode === 1 || (exitCode === 2 && stderr.length === 0)) return stdout.toString()
    const hint = stderr.includes('regex') ? '\nTo search for the text as it stands, set literal: true.' : ''
    throw new DshError('search-failed', `${stderr.toString().trim() || 'ripgrep was killed'}${hint}`)
  }

  return {
    async list(folder, signal, { ignored } = {}) {
      return (await run(['--files', '--null', ...(ignored ? ['--no-ignore'] : []), '--', folder], signal))
        .split('\0')
        .slice(0, -1)
    },
    async search({ pattern, path, ignoreCase, literal, ignored, context, keep }, signal) {
      const flags = [...(ignoreCase ? ['--ignore-case'] : []), ...(literal ? ['--fixed-strings'] : [])]
      if (ignored) flags.push('--no-ignore')
      if (context) flags.push(`--context=${context}`)
      const output = await run(['--json', '--crlf', ...flags, '--regexp', pattern, '--', path], signal)
      const records = output.split('\n')
      const linesOf = (type: string): Match[] =>
        records
          .filter((record) => record.startsWith(`{"type":"${type}"`))
          .map(toMatch)
          .filter((match) => match.path === path || keep(match.path))
      return context === undefined ? linesOf('match') : withContext(linesOf('match'), linesOf('context'), context)
    },
  }
}

/** ripgrep prints each line once, so the context of a match may include other matches. */
function withContext(matches: Match[], others: Match[], count: number): Match[] {
  const files = new Map<string, string[]>()
  for (const { path, line, text } of [...matches, ...others]) {
    const lines = files.get(path) ?? []
    lines[line - 1] = text
    files.set(path, lines)
  }
  return matches.map((match) => {
    const lines = files.get(match.path) ?? []
    const before = lines.slice(Math.max(0, match.line - 1 - count), match.line - 1)
    return { ...match, before, after: lines.slice(match.line, match.line + count) }
  })
}

function toMatch(line: string): Match {
  const { data } = JSON.parse(line) as MatchLine
  const decode = ({ text, bytes = '' }: Text): string => text ?? Buffer.from(bytes, 'base64').toString()
  return { path: decode(data.path), line: data.line_number, text: decode(data.lines).replace(/\r?\n$/, '') }
}
