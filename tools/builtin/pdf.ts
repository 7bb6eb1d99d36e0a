import { DshError, messageOf } from '../../kernel/index.ts'

interface TextItem {
  str?: string
  hasEOL?: boolean
}

export function isPdf(bytes: Buffer): boolean {
  return bytes.toString('latin1', 0, 5) === '%PDF-'
}

/** The text of a PDF, with a line that numbers each page. */
export async function pdfText(bytes: Buffer, path: string, signal: AbortSignal): Promise<string> {
  const { getDocumentProxy } = await import('unpdf')
  let text = ''
  try {
    // The library would otherwise print its warnings on stdout.
    const document = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 })
    try {
      for (let number = 1; number <= document.numPages && !signal.aborted; number++) {
        const { items }: { items: TextItem[] } = await (await document.getPage(number)).getTextContent()
        const page = items.map(({ str = '', hasEOL }) => (hasEOL ? `${str}\n` : str)).join('')
        text += `[Page ${number} of ${document.numPages}]\n${page.trim() || '(This page has no text. It may be a scan.)'}\n`
      }
    } finally {
      await document.loadingTask.destroy()
    }
  } catch (error) {
    throw new DshError('pdf-unreadable', `${path} is a PDF that cannot be read: ${messageOf(error)}`)
  }
  signal.throwIfAborted()
  return text
}
