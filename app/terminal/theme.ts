import {
  type EditorTheme,
  type MarkdownTheme,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from '@earendil-works/pi-tui'
import { type Colour, painter, tinter } from '../render/style.ts'

export const paint = painter(process.stdout)
const tint = tinter(process.stdout)
const as =
  (colour?: Colour) =>
  (text: string): string =>
    tint(text, colour)

export const markdownTheme: MarkdownTheme = {
  heading: as('bold'),
  link: as('blue'),
  linkUrl: as('dim'),
  code: (text) => (tint(text, 'cyan') === text ? `\`${text}\`` : tint(text, 'cyan')),
  codeBlock: as(),
  codeBlockBorder: as('dim'),
  quote: as('italic'),
  quoteBorder: as('dim'),
  hr: as('dim'),
  listBullet: as('cyan'),
  bold: as('bold'),
  italic: as('italic'),
  strikethrough: (text) => `~~${text}~~`,
  underline: as('underline'),
}

export const editorTheme: EditorTheme = {
  borderColor: as('dim'),
  selectList: {
    selectedPrefix: as('cyan'),
    selectedText: as('cyan'),
    description: as('dim'),
    scrollInfo: as('dim'),
    noMatch: as('dim'),
  },
}

/** Painted text as rows that fit. `first` goes before the first row, and `rest` before the others. */
export function wrap(text: string, width: number, first = '', rest = ' '.repeat(visibleWidth(first))): string[] {
  const room = Math.max(2, width - visibleWidth(first))
  return wrapTextWithAnsi(text.replaceAll('\t', '  '), room).map((row, index) => (index === 0 ? first : rest) + row)
}

/** The same, line by line, with the rows of each hanging under its indent or under its second column. */
export function hang(text: string, width: number, prefix = ''): string[] {
  return text.split('\n').flatMap((line) => {
    const [lead = ''] = /^(?: *\d+ [│|] | +┊ +| +|\S+ {2,})/.exec(line) ?? []
    if (visibleWidth(lead) > width / 2) return wrap(line, width, prefix, prefix)
    return wrap(
      line.slice(lead.length),
      width,
      prefix + lead,
      prefix + lead.replace(/[^│┊]+/g, (part) => ' '.repeat(visibleWidth(part))),
    )
  })
}

export function clip(row: string, width: number): string {
  return visibleWidth(row) > width ? truncateToWidth(row, width, '…') : row
}
