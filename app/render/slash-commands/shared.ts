import type { Injected } from '../../../kernel/index.ts'

export type Needs = Injected<'commands' | 'llm' | 'tools' | 'sessions' | 'environment'>

export function columns(rows: string[][]): string {
  const width = Math.min(
    30,
    rows.reduce((widest, [first = '']) => Math.max(widest, first.length), 0),
  )
  return rows.map(([first = '', ...rest]) => [first.padEnd(width), ...rest].join('  ')).join('\n')
}
