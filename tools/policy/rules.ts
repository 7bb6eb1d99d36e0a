import { posix } from 'node:path'
import picomatch from 'picomatch'
import { z } from 'zod'
import type { Decision } from '../../seams/events.ts'
import { expandHome } from '../../seams/fs.ts'

const rule = z
  .strictObject({
    tool: z.string().min(1).optional(),
    path: z.string().min(1).optional(),
    command: z.string().trim().min(1).optional(),
    escalate: z.boolean().optional(),
  })
  .refine((fields) => Object.keys(fields).length > 0, 'a rule needs a tool, a path, a command or escalate')

export const ruleList = z.array(rule).default([])
export type Rule = z.output<typeof rule>
export type Rules = Record<Decision['kind'], Rule[]>

/** What rules are matched against. */
export interface Subject {
  tool: string
  /** The real path first, then the path as given. Each relative to the workspace if it is inside. */
  paths: string[]
  /** The real path, absolute. */
  real?: string
  command?: string
  escalates: boolean
  /** A secret or protected file, which only a rule that spells it out can allow. */
  sensitive: boolean
  secretByName: boolean
}

interface Ruling {
  kind: Decision['kind']
  rule: Rule
}

const matchers = new Map<string, picomatch.Matcher>()

function matches(pattern: string, text: string, options: { dot: boolean; bash?: boolean }): boolean {
  const key = `${options.dot}${options.bash}${pattern}`
  const matcher = matchers.get(key) ?? picomatch(pattern, options)
  matchers.set(key, matcher)
  return matcher(text)
}

export function literalGlob(text: string): string {
  return text.replace(/[\\*?[\]{}()!|]/g, '\\$&')
}

/** As in .gitignore, a pattern without a slash matches at any depth, and a folder covers what is in it. */
export function pathMatches(pattern: string, { paths, real }: Pick<Subject, 'paths' | 'real'>, dot = true): boolean {
  const glob = expandHome(pattern).replace(/(.)\/$/, '$1')
  const absolute = glob.startsWith('/')
  const full = glob.includes('/') ? glob : `**/${glob}`
  const candidates = absolute && real ? [real, ...paths] : paths.filter((path) => !path.startsWith('/'))
  return candidates.some((path) => matches(full, path, { dot }) || matches(`${full}/**`, path, { dot }))
}

function applies({ kind, rule }: Ruling, subject: Subject): boolean {
  const allows = kind === 'allow'
  if (rule.tool && !matches(rule.tool, subject.tool, { dot: true, bash: true })) return false
  if (rule.escalate ? !subject.escalates : subject.escalates && (allows || rule.escalate === false)) return false
  if (rule.command && subject.command === undefined) return false
  if (!rule.path) return !(allows && subject.sensitive)
  return allows ? opens(rule.path, subject) : pathMatches(rule.path, subject)
}

function opens(pattern: string, { paths, real, sensitive, secretByName }: Subject): boolean {
  // A link named like an allowed path must not open the way to its target.
  const target = { paths: paths.slice(0, 1), real }
  const neighbour = { paths: target.paths.map(ordinaryBeside), real: real && ordinaryBeside(real) }
  return pathMatches(pattern, target, !sensitive) && !(secretByName && pathMatches(pattern, neighbour))
}

export function ordinaryBeside(path: string): string {
  return posix.join(path, '../ordinary')
}

function specificity({ tool, path, command, escalate }: Rule): number {
  const literalLength = (text = ''): number => text.replaceAll('*', '').length
  return (path || command ? 1e6 : 0) + (escalate ? 1e5 : 0) + literalLength(path ?? command) * 200 + literalLength(tool)
}

/** Any deny rule wins. Otherwise the most specific rule decides, for each part of a compound command; ask wins a tie. */
export async function ruling(rules: Rules, subject: Subject): Promise<Ruling | undefined> {
  const live = (['deny', 'ask', 'allow'] as const)
    .flatMap((kind) => rules[kind].map((rule) => ({ kind, rule })))
    .filter((candidate) => applies(candidate, subject))
    .sort((a, b) => Number(b.kind === 'deny') - Number(a.kind === 'deny') || specificity(b.rule) - specificity(a.rule))
  if (!live.some(({ rule }) => rule.command)) return live[0]
  const { beginsWith, mightRun, parseScript } = await import('./commands.ts')
  const { parts, opaque } = parseScript(subject.command ?? '')
  const each = parts.map((part) =>
    live.find(({ kind, rule: { command } }) => {
      if (!command) return true
      return kind === 'allow' ? !opaque && beginsWith(part, command) : mightRun(part, command)
    }),
  )
  if (each.length === 0) return live.find(({ rule }) => !rule.command)
  const first = (kind: Decision['kind']): Ruling | undefined => each.find((found) => found?.kind === kind)
  return first('deny') ?? first('ask') ?? (each.includes(undefined) ? undefined : each[0])
}

export function describeRule(rule: Rule): string {
  return `{ ${Object.entries(rule)
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}`)
    .join(', ')} }`
}
