/** Lays rows out in columns. The first row is the heading, and has every column. */
export function table(rows: string[][], alignsRight: (column: number) => boolean): string {
  const widths = (rows[0] ?? []).map((_, at) => rows.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0))
  const pad = (cell: string, at: number): string => cell[alignsRight(at) ? 'padStart' : 'padEnd'](widths[at] ?? 0)
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n')
}
