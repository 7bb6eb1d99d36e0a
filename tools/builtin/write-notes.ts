// What a model should hear about a write that worked, and that probably did more than it meant.
import { posix } from 'node:path'
import { brief } from '../../base/text.ts'
import { messageOf } from '../../kernel/index.ts'

type Parse = (text: string) => void

export async function notesOnWrite(path: string, before: string, after: string): Promise<string[]> {
  const notes = [changedEndings(path, before, after), await brokenFormat(path, before, after)]
  return notes.filter((note) => note !== undefined)
}

function changedEndings(path: string, before: string, after: string): string | undefined {
  const old = endingsOf(before)
  const now = endingsOf(after)
  return old && now && old !== now ? `The line endings of ${path} were ${old}, and are now ${now}.` : undefined
}

function endingsOf(text: string): string | undefined {
  if (!text.includes('\r\n')) return text.includes('\n') ? 'LF' : undefined
  return /(?<!\r)\n/.test(text) ? 'a mix of CRLF and LF' : 'CRLF'
}

async function brokenFormat(path: string, before: string, after: string): Promise<string | undefined> {
  const extension = posix.extname(path).toLowerCase()
  const format = ['.json', '.ipynb'].includes(extension) ? 'JSON' : ['.yaml', '.yml'].includes(extension) && 'YAML'
  if (!format) return undefined
  const parse: Parse = format === 'JSON' ? JSON.parse : await yamlParser()
  const fault = faultIn(after, parse)
  if (fault === undefined || faultIn(before, parse) !== undefined) return undefined
  return `${path} was valid ${format} before this change, and is not now: ${brief(fault, 200)}`
}

async function yamlParser(): Promise<Parse> {
  const { parseAllDocuments } = await import('yaml')
  return (text) => {
    const [error] = parseAllDocuments(text).flatMap(({ errors }) => errors)
    if (error) throw error
  }
}

function faultIn(text: string, parse: Parse): string | undefined {
  try {
    parse(text.replace(/^\uFEFF/, ''))
    return undefined
  } catch (error) {
    return messageOf(error)
  }
}
