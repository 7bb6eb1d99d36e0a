import { visibleWidth } from '@earendil-works/pi-tui'
import { brief } from '../../base/text.ts'
import type { Question } from '../../seams/tools.ts'
import { type Attachment, isImage } from '../../session/attachments.ts'
import type { RunningProcess } from '../../session/processes.ts'
import type { OpenQuestion } from '../../session/questions.ts'
import type { SessionStatus } from '../../session/status.ts'
import { foldAttachedFiles } from '../../session/views/attached-files.ts'
import type { Transcript } from '../../session/views/transcript.ts'
import { describeCost } from '../../session/views/turn-summary.ts'
import { menuOf, questionLines } from '../render/ask.ts'
import { hang, paint, wrap } from './theme.ts'

const spinner = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'
export const spinMs = 120
const shownProcesses = 3
const tailLines = 5
const shortApprovalLines = 12

/** `held` means that the editor has a message that was begun before the question. */
export function waitingRows(waiting: OpenQuestion, held: boolean, width: number): string[] {
  const [lines, how] =
    waiting.kind === 'approval'
      ? [
          [...approvalLines(waiting.question), '', ...menuRows(menuOf(waiting.question, paint), width - 2)],
          'Type a letter, then Enter. A reason may follow n. Other text steers.',
        ]
      : [
          [
            paint(waiting.question.text, 'bold'),
            ...(waiting.question.options ?? []).map((option, index) => `  [${index + 1}] ${paint(option)}`),
          ],
          `Type ${waiting.question.options?.length ? 'a number or your own' : 'your'} answer, then Enter.`,
        ]
  const bar = paint('┃ ', 'yellow')
  const hint = held ? 'To answer, first send your message (Enter) or clear it (Ctrl-C).' : how
  return [...lines, paint(hint, 'dim')].flatMap((line) => hang(line, width, bar))
}

/** The heading of a long approval may be off the screen, so it is said again beside the choices. */
function approvalLines(question: Question): string[] {
  const [heading = '', ...details] = questionLines(question, paint)
  return details.length > shortApprovalLines ? [heading, ...details, '', heading] : [heading, ...details]
}

/** One row if the choices fit, and otherwise a row each, so that none is split. */
function menuRows(choices: string[], width: number): string[] {
  const row = choices.join('  ')
  return visibleWidth(row) <= width ? [row] : choices
}

/** As in `7s` or `2m 05s`. */
function elapsedSince(time: number): string {
  const seconds = Math.max(0, Math.floor((Date.now() - time) / 1000))
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${String(seconds % 60).padStart(2, '0')}s`
}

export function activityRows({ pending, busy, questions, wait, running }: SessionStatus, width: number): string[] {
  const turning = spinner[Math.floor(Date.now() / spinMs) % spinner.length]
  const waiting = wait ? ` · waiting ${elapsedSince(wait.since)} for ${wait.what}` : ''
  return [
    ...processRows(running),
    ...pending.map(({ input, kind }) =>
      paint(`${kind === 'steer' ? 'Steering' : 'Queued'}: ${brief(foldAttachedFiles(input.text), 200)}`, 'dim'),
    ),
    ...(busy && questions.length === 0
      ? [
          ...wrap(paint(`Working${waiting}`, 'cyan'), width, paint(`${turning} `, 'cyan')),
          paint('  Enter steers · Tab queues · Esc cancels', 'dim'),
        ]
      : []),
  ]
}

/** The newest processes. A command that is waited for shows the end of its output, and a job or a tool its last line. */
function processRows(running: RunningProcess[]): string[] {
  const rows = running.slice(-shownProcesses).flatMap(({ id, kind, command, since, tail }) => {
    const lines = tail === '' ? [] : tail.split('\n').slice(kind === 'command' ? -tailLines : -1)
    const mark = { command: '$', tool: '▸', job: `⚙ ${id}`, terminal: `⚙ ${id}` }[kind]
    return [
      paint(`${mark} ${brief(command, 50)} · ${elapsedSince(since)}`, 'cyan'),
      ...lines.map((line) => paint(`  ${line.replaceAll('\t', '  ')}`, 'dim')),
    ]
  })
  const more = running.length > shownProcesses ? `${running.length - shownProcesses} more. ` : ''
  const needsHint = more || running.some(({ kind }) => kind === 'job' || kind === 'terminal')
  return needsHint ? [...rows, paint(`  ${more}/jobs lists them, and /jobs stop ID ends one.`, 'dim')] : rows
}

/** Drawn from the status and not kept in the feed, so that it goes when the problem does. */
export function problemRows({ problem }: SessionStatus, width: number): string[] {
  const advice = 'Press Enter to choose a provider, enter its key and pick a model.'
  return problem ? [problem, advice].flatMap((text) => wrap(paint(text, 'yellow'), width)) : []
}

export function attachmentRows(files: Attachment[], { vision, model }: SessionStatus, width: number): string[] {
  const isUnseen = vision === false && files.some(isImage)
  return [
    ...files.map(({ name }) => paint(`Attached: ${JSON.stringify(name)}`, 'dim')),
    ...(isUnseen ? wrap(paint(`${model} cannot see images. /model picks another.`, 'yellow'), width) : []),
  ]
}

/** Takes more rows sooner than lose a figure. */
export function statusRows(
  { model, mode, planning, contextTokens: window }: SessionStatus,
  { usage, unpriced, contextTokens }: Transcript,
  width: number,
): string[] {
  const count = (tokens: number): string =>
    tokens < 1000 ? String(tokens) : tokens < 1e6 ? `${(tokens / 1e3).toFixed(1)}k` : `${(tokens / 1e6).toFixed(1)}M`
  const context = window ? `${Math.ceil((100 * contextTokens) / window)}%` : count(contextTokens)
  const parts = [
    model,
    planning ? 'plan mode (read-only)' : mode,
    `context ${context}`,
    `${count(usage.inputTokens + usage.outputTokens)} tokens`,
    ...(usage.cost === undefined ? [] : [describeCost(usage.cost, unpriced)]),
  ]
  const rows: string[] = []
  for (const part of parts) {
    const joined = `${rows.at(-1)} · ${part}`
    if (rows.length > 0 && visibleWidth(joined) <= width) rows[rows.length - 1] = joined
    else rows.push(part)
  }
  return rows.flatMap((row) => wrap(paint(row, 'dim'), width))
}
