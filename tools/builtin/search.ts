import { posix } from 'node:path'
import picomatch from 'picomatch'
import { z } from 'zod'
import { displayPath, isHidden } from '../../base/paths.ts'
import { compareText } from '../../base/text.ts'
import { DshError, definePlugin, type Injected } from '../../kernel/index.ts'
import type { FileSystem, Match, Search } from '../../seams/fs.ts'
import type { Call } from '../../seams/tools.ts'
import { realPathOf, shownPath } from '../core/real-path.ts'
import { type Found, findFiles } from './find-files.ts'
import { notFound } from './missing-file.ts'
import { pathMatcher } from './patterns.ts'

type Needs = Injected<'tools' | 'fs'>

const matchSchema = z.object({
  path: z.string(),
  line: z.number(),
  text: z.string(),
  before: z.array(z.string()).optional(),
  after: z.array(z.string()).optional(),
})

export default definePlugin({
  name: 'search-tools',
  inject: ['tools', 'fs'],
  apply(ctx) {
    registerGlob(ctx)
    registerGrep(ctx)
  },
})

function registerGlob(ctx: Needs): void {
  const { fs } = ctx
  ctx.tools.register(ctx, {
    name: 'glob',
    description:
      'Files only, sorted. Like grep, it includes dotfiles, skips .git, and skips what git ignores unless you name it.',
    input: z.object({ pattern: z.string().min(1), path: z.string().optional() }),
    output: z.object({ paths: z.array(z.string()) }),
    readOnly: true,
    access: (args) => ({ read: startOf(args).folder }),
    render: ({ paths }) => paths.join('\n') || 'No files.',
    async run(args, { call, signal }) {
      const { folder, pattern } = startOf(args)
      const real = await existing(ctx, call, folder)
      const spellings = (file: string): string[] => [relative(real, file)]
      const { files, cause } = await findFiles(fs, { folder: real, pattern, spellings, signal })
      if (cause) call.notes.push(`glob found no file for ${args.pattern}. ${cause}`)
      return { paths: files.map((path) => shownPath(fs, call, path)).sort(compareText) }
    },
  })
}

function registerGrep(ctx: Needs): void {
  const { fs } = ctx
  ctx.tools.register(ctx, {
    name: 'grep',
    description: 'ripgrep syntax; one match a line; sorted by path, then line. include is a glob such as "*.{js,ts}".',
    input: z.object({
      pattern: z.string(),
      path: z.string().optional(),
      include: z.string().optional(),
      ignore_case: z.boolean().optional(),
      literal: z.boolean().optional(),
      context: z.int().min(0).optional(),
    }),
    output: z.object({ matches: z.array(matchSchema) }),
    readOnly: true,
    access: ({ path }) => ({ read: path || '.' }),
    render: ({ matches }) => renderMatches(matches) || 'No matches.',
    async run({ pattern, path, include, ignore_case: ignoreCase, literal, context }, { call }) {
      const real = await existing(ctx, call, path || '.')
      const matches = await searchFiles(fs, call, { pattern, path: real, ignoreCase, literal, context }, include)
      for (const match of matches) match.path = shownPath(fs, call, match.path)
      return { matches: matches.sort((a, b) => compareText(a.path, b.path) || a.line - b.line) }
    },
  })
}

/** Searches what `include` means, or everything. If nothing is found for a reason, the model gets a note. */
async function searchFiles(
  fs: FileSystem,
  call: Call,
  search: Omit<Search, 'keep'>,
  include?: string,
): Promise<Match[]> {
  const { signal, agent } = call
  const pathsOf = (file: string): string[] =>
    include?.startsWith('/') ? [file] : [relative(search.path, file), displayPath(fs.root, file)]
  const spellings = (file: string): string[] => (include?.includes('/') ? pathsOf(file) : [posix.basename(file)])
  const included = include ? pathMatcher(include) : () => true
  const isSecret = (file: string): boolean => isHidden(agent.ctx, { tool: call.name, mode: agent.mode }, file)
  const verdicts = new Map<string, boolean>()
  function keep(file: string): boolean {
    const verdict = verdicts.get(file) ?? (spellings(file).some(included) && !isSecret(file))
    verdicts.set(file, verdict)
    return verdict
  }
  const matches = await fs.search({ ...search, keep }, signal)
  // With matches and no alternatives in `include`, it cannot have meant an ignored folder.
  if (matches.length > 0 && !/\{.*\//.test(include ?? '')) return matches

  const isFolder = (await fs.stat(search.path))?.kind === 'folder'
  const wantsFiles = isFolder && (include !== undefined || search.path !== fs.root)
  const query = { folder: search.path, pattern: include || '*', spellings, signal }
  const { files, ignored, cause }: Found = wantsFiles ? await findFiles(fs, query) : { files: [], ignored: [] }
  const named = new Set(ignored)
  const keepNamed = (file: string): boolean => named.has(file) && keep(file)
  const more = named.size > 0 ? await fs.search({ ...search, ignored: true, keep: keepNamed }, signal) : []
  if (matches.length + more.length > 0) return matches.concat(more)

  if (cause) call.notes.push(`grep searched no file${include ? ` for include ${include}` : ''}. ${cause}`)
  else if (files.length > 0 && files.every(isSecret))
    call.notes.push('grep searched no file, because those that were meant are secret or denied.')
  else if (await occursLiterally(fs, { ...search, keep }, signal))
    call.notes.push(
      `grep found nothing for ${search.pattern} as a regular expression, but that text occurs. Set literal: true.`,
    )
  else if (await occursAsAlternatives(fs, { ...search, keep }, signal))
    call.notes.push(`grep found nothing for ${search.pattern}, because \\| is a plain bar here. For "or", write |.`)
  return []
}

async function occursLiterally(fs: FileSystem, search: Search, signal: AbortSignal): Promise<boolean> {
  const mayBeMeantAsText = !search.literal && /[([+?$]/.test(search.pattern) && !search.pattern.includes('\\')
  return mayBeMeantAsText && (await fs.search({ ...search, literal: true }, signal)).length > 0
}

/** The grep command writes "or" as `a\|b`. A bar beside a space or at an end is more likely meant as text. */
async function occursAsAlternatives(fs: FileSystem, search: Search, signal: AbortSignal): Promise<boolean> {
  const alternatives = search.pattern.split('\\|')
  const mayBeMeant = !search.literal && alternatives.length > 1 && alternatives.every((one) => /^\S(.*\S)?$/.test(one))
  if (!mayBeMeant) return false
  // With its bars read this way, the pattern may not be valid at all.
  const matches = await fs.search({ ...search, pattern: alternatives.join('|') }, signal).catch(() => [])
  return matches.length > 0
}

/** As grep prints them: each line once, with colons around the number of a match and dashes around any other. */
function renderMatches(matches: Match[]): string {
  const printed = new Map<string, string>()
  for (const { path, line, text, before = [], after = [] } of matches) {
    for (const [index, nearby] of [...before, text, ...after].entries()) {
      const number = line - before.length + index
      if (!printed.has(`${path}:${number}`)) printed.set(`${path}:${number}`, `${path}-${number}-${nearby}`)
    }
    printed.set(`${path}:${line}`, `${path}:${line}:${text}`)
  }
  return [...printed.values()].join('\n')
}

/** A pattern that leaves its folder names the folder to list, so that policy judges that one. */
function startOf({ pattern, path }: { pattern: string; path?: string }): { folder: string; pattern: string } {
  if (!/^(\/|~\/|(\.\/)?\.\.\/)/.test(pattern)) return { folder: path || '.', pattern }
  const { base, glob } = picomatch.scan(pattern, { noparen: true })
  const [folder, rest] = glob ? [base, glob] : [posix.dirname(base), posix.basename(base)]
  return { folder: /^[/~]/.test(folder) ? folder : `${path || '.'}/${folder}`, pattern: rest }
}

function relative(start: string, path: string): string {
  return path === start ? posix.basename(path) : displayPath(start, path)
}

async function existing({ fs }: Needs, call: Call, given: string): Promise<string> {
  const real = await realPathOf(fs, call, given)
  const stat = await fs.stat(real)
  if (!stat) throw await notFound(fs, real, `No such file or folder: ${given}`)
  if (stat.kind === 'device')
    throw new DshError('not-a-file', `${given} is a device, pipe or socket, not a file or folder.`)
  return real
}
