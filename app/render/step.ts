import { emitKeypressEvents } from 'node:readline'
import { diffOf } from '../../base/diff.ts'
import { type AuditCall, decisionText, duration, outcomeOf } from '../../session/views/audit.ts'
import { exactResultText } from '../../session/views/results.ts'
import { diffLines, indent, mark, sourceLines } from './pieces.ts'
import { type Paint, writeStdout } from './style.ts'

export interface StepDetail {
  call: AuditCall
  total: number
  /** The program that made the call, if one did. */
  code?: string
  variables?: Record<string, string>
  /** Why there are no variables. */
  problem?: string
}

export function stepLines({ call, total, code, variables, problem }: StepDetail, paint: Paint): string[] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ['', paint(title, 'bold'), ...indent(lines, '  ')] : []
  const json = (value: unknown): string[] => (value === undefined ? [] : [paint(JSON.stringify(value, null, 2))])
  const around = sourceLines(code ?? '', paint)
    .map((text, index) => `${index + 1 === call.line ? paint('▶', 'yellow') : ' '}${text}`)
    .slice(Math.max(0, call.line - 4), call.line + 3)
  const facts = [
    call.line > 0 && `line ${call.line}`,
    call.failure ?? call.status,
    decisionText(call),
    call.durationMs !== undefined && duration(call.durationMs),
  ]
  return [
    `${mark(outcomeOf(call), paint)} ${paint(`Step ${call.step} of ${total}: ${call.tool}`, 'bold')}  ${paint(facts.filter(Boolean).join(', '), 'dim')}`,
    ...(code === undefined ? [] : ['', ...around]),
    ...section(
      'Variables',
      problem
        ? [paint(problem, 'dim')]
        : Object.entries(variables ?? {}).map(([name, text]) => `${paint(name, 'cyan')} = ${paint(text)}`),
    ),
    ...section('Arguments', json(call.args)),
    ...section('Arguments as submitted', json(call.submittedArgs)),
    ...section('Why it was asked or denied', call.decision?.reason ? [paint(call.decision.reason)] : []),
    ...section('Result', call.result === undefined ? [] : [paint(exactResultText(call.result))]),
    ...section('Error', call.error ? [paint(call.error.message, 'red')] : []),
    ...section(
      'Changes',
      (call.changes ?? []).flatMap((change) => diffLines(diffOf(change), paint)),
    ),
    ...section('Its own log', call.session ? [paint(`dsh audit ${call.session}`)] : []),
  ]
}

/** Shows one of `count` pages at a time on the alternate screen, until the user quits. */
export async function stepThrough(
  count: number,
  first: number,
  page: (index: number) => Promise<string[]>,
  paint: Paint,
): Promise<void> {
  const { stdin, stdout } = process
  const { wrapTextWithAnsi } = await import('@earendil-works/pi-tui')
  let index = first
  let scroll = 0
  let shown: { index: number; lines: Promise<string[]> } | undefined
  let open = true

  async function draw(): Promise<void> {
    if (shown?.index !== index) shown = { index, lines: page(index) }
    const drawing = shown
    const lines = (await drawing.lines)
      .slice(0, 5000)
      .flatMap((line) => wrapTextWithAnsi(line.slice(0, 20_000).replaceAll('\t', '  '), stdout.columns || 80))
    if (shown !== drawing || !open) return
    const height = (stdout.rows || 24) - 1
    scroll = Math.max(0, Math.min(scroll, lines.length - height))
    writeStdout(
      `\x1b[H\x1b[2J${lines.slice(scroll, scroll + height).join('\n')}\x1b[${height + 1};1H${paint(' ←/→ step   ↑/↓ scroll   q quit ', 'inverse')}`,
    )
  }

  const restore = (): void => void writeStdout('\x1b[?25h\x1b[?1049l')
  emitKeypressEvents(stdin.setRawMode(true))
  writeStdout('\x1b[?1049h\x1b[?25l')
  process.once('exit', restore)
  await new Promise<void>((quit, fail) => {
    const redraw = (): void => void draw().catch(fail)
    stdin.resume().on('keypress', (_, { name, ctrl }: { name?: string; ctrl?: boolean }) => {
      if (name === 'q' || name === 'escape' || (ctrl && name === 'c')) return quit()
      const move = { left: -1, right: 1, home: -count, end: count }[name ?? '']
      if (move) [index, scroll] = [Math.max(0, Math.min(count - 1, index + move)), 0]
      scroll += { up: -1, down: 1, pageup: -20, pagedown: 20, space: 20 }[name ?? ''] ?? 0
      redraw()
    })
    stdout.on('resize', redraw)
    redraw()
  }).finally(() => {
    open = false
    process.off('exit', restore)
    restore()
    stdin.setRawMode(false).pause()
  })
}
