import { visibleWidth } from '@earendil-works/pi-tui'

/** Lays rows out in columns. The first row is the heading, and has every column. */
export function table(rows: string[][], alignsRight: (column: number) => boolean): string {
  const widths = (rows[0] ?? []).map((_, at) =>
    rows.reduce((most, row) => Math.max(most, visibleWidth(row[at] ?? '')), 0),
  )
  function pad(cell: string, at: number): string {
    const space = ' '.repeat((widths[at] ?? 0) - visibleWidth(cell))
    return alignsRight(at) ? space + cell : cell + space
  }
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n')
}
