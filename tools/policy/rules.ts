import { posix } from 'node:path'
import picomatch from 'picomatch'
import { z } from 'zod'
import { coversHost, hostPattern } from '../../base/hosts.ts'
import { displayPath, expandHome } from '../../base/paths.ts'
import type { Decision } from '../../seams/events.ts'
import type { Call } from '../../seams/tools.ts'

const rule = z
  .strictObject({
    tool: z.string().min(1).optional(),
    path: z.string().min(1).optional(),
    /** The folder that `path` starts from, if that is not the workspace. */
    from: z.string().min(1).optional(),
    command: z.string().trim().min(1).optional(),
    escalate: z.boolean().optional(),
    host: hostPattern.optional(),
    /** The host may be at a private or loopback address. */
    private: z.boolean().optional(),
  })
  .refine((fields) => Object.keys(fields).length > 0, 'a rule needs a tool, a path, a command, a host or escalate')
  .refine((fields) => fields.host || fields.private === undefined, 'a rule with private needs a host')
  .refine(
    ({ host, path, escalate }) => !host || (!path && escalate === undefined),
    'a rule with a host takes no path or escalate',
  )
  .refine(({ from, path }) => !from || path, 'a rule with from needs a path')

export const ruleList = z.array(rule).default([])
export type Rule = z.output<typeof rule>
export type Rules = Record<Decision['kind'], Rule[]>

/** What rules are matched against. */
export interface Subject {
  tool: string
  /** The workspace. */
  root: string
  /** The real path first, then the path as given. Each relative to the workspace if it is inside. */
  paths: string[]
  /** The real path, absolute. */
  real?: string
  command?: string
  /** Only rules with a host match a subject that has one, and they match no other. */
  host?: string
  escalates: boolean
  /** A secret or protected file, which only a rule that spells it out can allow. */
  sensitive: boolean
  /** Whether an ordinary file beside it would not be sensitive. */
  sensitiveByName: boolean
}

interface Ruling {
  kind: Decision['kind']
  rule: Rule
}

const matchers = new Map<string, picomatch.Matcher>()

function matches(pattern: string, text: string, options: { dot: boolean; bash?: boolean; nocase: boolean }): boolean {
  const key = `${options.dot}${options.bash}${options.nocase}${pattern}`
  const matcher = matchers.get(key) ?? picomatch(pattern, options)
  matchers.set(key, matcher)
  return matcher(text)
}

export function literalGlob(text: string): string {
  return text.replace(/[\\*?[\]{}()!|]/g, '\\$&')
}

/** Deny and ask rules ignore letter case, so that a slip, or a disk that ignores it too, opens no way around them. */
export const restricting = { dot: true, nocase: true }

export function toolMatches(pattern: string, name: string, kind: Decision['kind']): boolean {
  return matches(pattern, name, { dot: true, bash: true, nocase: kind !== 'allow' })
}

/** As in .gitignore, a pattern without a slash matches at any depth, and a folder covers what is in it. */
export function pathMatches(
  { path: pattern = '', from }: Rule,
  subject: Pick<Subject, 'root' | 'paths' | 'real'>,
  options: { dot: boolean; nocase: boolean },
): boolean {
  const { root, real } = subject
  const paths = from ? subject.paths.map((path) => displayPath(from, posix.resolve(root, path))) : subject.paths
  const glob = expandHome(pattern).replace(/(.)\/$/, '$1')
  const absolute = glob.startsWith('/')
  const full = glob.includes('/') ? glob : `**/${glob}`
  const candidates = absolute && real ? [real, ...paths] : paths.filter((path) => !path.startsWith('/'))
  return candidates.some((path) => matches(full, path, options) || matches(`${full}/**`, path, options))
}

function applies({ kind, rule }: Ruling, subject: Subject): boolean {
  const allows = kind === 'allow'
  if (subject.host === undefined ? rule.host : !coversHost(rule.host ?? '', subject.host)) return false
  if (rule.tool && !toolMatches(rule.tool, subject.tool, kind)) return false
  if (rule.escalate ? !subject.escalates : subject.escalates && (allows || rule.escalate === false)) return false
  if (rule.command && subject.command === undefined) return false
  if (!rule.path) return !(allows && subject.sensitive)
  return allows ? opens(rule, subject) : pathMatches(rule, subject, restricting)
}

function opens(rule: Rule, { root, paths, real, sensitive, sensitiveByName }: Subject): boolean {
  // A link named like an allowed path must not open the way to its target.
  const target = { root, paths: paths.slice(0, 1), real }
  const neighbour = { root, paths: target.paths.map(ordinaryBeside), real: real && ordinaryBeside(real) }
  return (
    pathMatches(rule, target, { dot: !sensitive, nocase: false }) &&
    !(sensitiveByName && pathMatches(rule, neighbour, { dot: true, nocase: false }))
  )
}

/** Whether an allow rule has a path that covers this absolute one. */
export function allowsPath({ allow }: Rules, tool: string, root: string, real: string): boolean {
  const subject = { tool, root, real, paths: [real], escalates: false, sensitive: false, sensitiveByName: false }
  return allow.some((rule) => rule.path !== undefined && applies({ kind: 'allow', rule }, subject))
}

export function ordinaryBeside(path: string): string {
  return posix.join(path, '../ordinary')
}

/** A rule from a folder above the workspace gains nothing by the part of its path that leads down to the workspace. */
function pathFromWorkspace({ path, from }: Rule, root: string): string | undefined {
  if (!path || !from) return path
  const down = `${posix.relative(from, root)}/`
  return `${path}/`.startsWith(down) ? path.slice(down.length) || '**' : path
}

function specificity(rule: Rule, root: string): number {
  const { tool, command, escalate, host } = rule
  const path = pathFromWorkspace(rule, root)
  const literalLength = (text = ''): number => text.replaceAll('*', '').length
  return (
    (path || command ? 1e6 : 0) +
    (escalate ? 1e5 : 0) +
    (literalLength(path ?? command) + literalLength(host)) * 200 +
    literalLength(tool)
  )
}

/** Any deny rule wins. Otherwise the most specific rule decides, for each part of a compound command; ask wins a tie. */
export async function ruling(rules: Rules, subject: Subject): Promise<Ruling | undefined> {
  const live = (['deny', 'ask', 'allow'] as const)
    .flatMap((kind) => rules[kind].map((rule) => ({ kind, rule })))
    .filter((candidate) => applies(candidate, subject))
    .sort(
      (a, b) =>
        Number(b.kind === 'deny') - Number(a.kind === 'deny') ||
        specificity(b.rule, subject.root) - specificity(a.rule, subject.root),
    )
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

/** The rule that decides whether a call's command may reach a host. */
export function hostRuling(
  rules: Rules,
  { name, tool, args }: Pick<Call, 'name' | 'tool' | 'args'>,
  host: string,
): Promise<Ruling | undefined> {
  const command = tool.access?.(args).command
  return ruling(rules, {
    tool: name,
    command,
    host,
    root: '/',
    paths: [],
    escalates: false,
    sensitive: false,
    sensitiveByName: false,
  })
}

export function describeRule(rule: Rule): string {
  return `{ ${Object.entries(rule)
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}`)
    .join(', ')} }`
}
