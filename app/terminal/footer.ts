import { visibleWidth } from '@earendil-works/pi-tui'
import { brief } from '../../base/text.ts'
import type { OpenQuestion } from '../../session/questions.ts'
import type { SessionStatus } from '../../session/status.ts'
import type { Transcript } from '../../session/views/transcript.ts'
import { menuOf, questionLines } from '../render/ask.ts'
import { hang, paint } from './theme.ts'

const spinner = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'
export const spinMs = 120

/** `held` means that the editor has a message that was begun before the question. */
export function waitingRows(waiting: OpenQuestion, held: boolean, width: number): string[] {
  const [lines, how] =
    waiting.kind === 'approval'
      ? [
          [...questionLines(waiting.question, paint), '', menuOf(waiting.question, paint).join('  ')],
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

export function activityRows({ pending, busy, questions }: SessionStatus): string[] {
  const turning = spinner[Math.floor(Date.now() / spinMs) % spinner.length]
  return [
    ...pending.map(({ input, kind }) =>
      paint(`${kind === 'steer' ? 'Steering' : 'Queued'}: ${brief(input.text, 200)}`, 'dim'),
    ),
    ...(busy && questions.length === 0
      ? [`${paint(`${turning} Working`, 'cyan')} ${paint('· Enter steers · Tab queues · Esc cancels', 'dim')}`]
      : []),
  ]
}

/** Takes a second row sooner than lose a figure. */
export function statusRows(
  { model, mode, contextTokens: window }: SessionStatus,
  { usage, contextTokens }: Transcript,
  width: number,
): string[] {
  const count = (tokens: number): string =>
    tokens < 1000 ? String(tokens) : tokens < 1e6 ? `${(tokens / 1e3).toFixed(1)}k` : `${(tokens / 1e6).toFixed(1)}M`
  const context = window ? `${Math.ceil((100 * contextTokens) / window)}%` : count(contextTokens)
  const cost = usage.cost === undefined ? '' : ` · cost ${usage.cost.toFixed(4)}`
  const parts = [
    `${model} · ${mode}`,
    `context ${context} · ${count(usage.inputTokens + usage.outputTokens)} tokens${cost}`,
  ]
  const whole = parts.join(' · ')
  return (visibleWidth(whole) <= width ? [whole] : parts).map((row) => paint(row, 'dim'))
}
