import { posix } from 'node:path'
import picomatch from 'picomatch'
import { z } from 'zod'
import { displayPath, isHidden } from '../../base/paths.ts'
import { compareText } from '../../base/text.ts'
import { DshError, definePlugin, type Injected } from '../../kernel/index.ts'
import type { Match } from '../../seams/fs.ts'
import type { Call } from '../../seams/tools.ts'
import { realPathOf } from '../core/real-path.ts'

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
    description: 'Files only, sorted. Like grep, it includes dotfiles, honours .gitignore and skips .git.',
    input: z.object({ pattern: z.string().min(1), path: z.string().optional() }),
    output: z.object({ paths: z.array(z.string()) }),
    readOnly: true,
    access: (args) => ({ read: startOf(args).folder }),
    render: ({ paths }) => paths.join('\n') || 'No files.',
    async run(args, { call, signal }) {
      const { folder, pattern } = startOf(args)
      const real = await existing(ctx, call, folder)
      const matches = picomatch(pattern, { dot: true })
      const found = (await fs.list(real, signal)).filter((path) => matches(relative(real, path)))
      return { paths: found.map((path) => displayPath(fs.root, path)).sort(compareText) }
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
    async run({ pattern, path, include, ignore_case: ignoreCase, literal, context }, { call, signal }) {
      const real = await existing(ctx, call, path || '.')
      const included = include ? picomatch(include, { dot: true, basename: !include.includes('/') }) : () => true
      const verdicts = new Map<string, boolean>()
      const mayRead = (file: string): boolean =>
        (included(relative(real, file)) || included(displayPath(fs.root, file))) &&
        !isHidden(call.agent.ctx, { tool: call.name, mode: call.agent.mode }, file)
      const keep = (file: string): boolean => verdicts.get(file) ?? verdicts.set(file, mayRead(file)).get(file) === true
      const matches = await fs.search({ pattern, path: real, ignoreCase, literal, context, keep }, signal)
      for (const match of matches) match.path = displayPath(fs.root, match.path)
      return { matches: matches.sort((a, b) => compareText(a.path, b.path) || a.line - b.line) }
    },
  })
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
  const { base, glob } = picomatch.scan(pattern)
  const [folder, rest] = glob ? [base, glob] : [posix.dirname(base), posix.basename(base)]
  return { folder: /^[/~]/.test(folder) ? folder : `${path || '.'}/${folder}`, pattern: rest }
}

function relative(start: string, path: string): string {
  return path === start ? posix.basename(path) : displayPath(start, path)
}

async function existing({ fs }: Needs, call: Call, given: string): Promise<string> {
  const real = await realPathOf(fs, call, given)
  const stat = await fs.stat(real)
  if (!stat) throw new DshError('file-not-found', `No such file or folder: ${given}`)
  if (stat.kind === 'device')
    throw new DshError('not-a-file', `${given} is a device, pipe or socket, not a file or folder.`)
  return real
}
