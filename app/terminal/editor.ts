import { Editor } from '@earendil-works/pi-tui'

const pasteStart = '\x1b[200~'
const tabSymbol = '␉'

const showTabs = (text: string): string => text.replaceAll('\t', tabSymbol)
export const restoreTabs = (text: string): string => text.replaceAll(tabSymbol, '\t')

/** The library turns a tab into spaces, which would alter a pasted Makefile. Here a tab stands as a symbol until it is sent. */
export class MessageEditor extends Editor {
  override handleInput(data: string): void {
    super.handleInput(data.includes(pasteStart) ? showTabs(data) : data)
  }

  override setText(text: string): void {
    super.setText(showTabs(text))
  }

  override addToHistory(text: string): void {
    super.addToHistory(showTabs(text))
  }

  override getExpandedText(): string {
    return restoreTabs(super.getExpandedText())
  }
}
