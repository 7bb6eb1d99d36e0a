// What a model should hear about a write that worked, and that probably did more than it meant.
import { posix } from 'node:path'
import { lineage } from '../../base/calls.ts'
import { brief } from '../../base/text.ts'
import { messageOf } from '../../kernel/index.ts'
import type { Call } from '../../seams/tools.ts'

type Parse = (text: string) => void

export async function addNotesOnWrite(call: Call, path: string, before: string, after: string): Promise<void> {
  const notes = [changedEndings(path, before, after), await checkFormat(call, path, before, after)]
  call.notes.push(...notes.filter((note) => note !== undefined))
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

async function checkFormat(call: Call, path: string, before: string, after: string): Promise<string | undefined> {
  const extension = posix.extname(path).toLowerCase()
  const format = ['.json', '.ipynb'].includes(extension) ? 'JSON' : ['.yaml', '.yml'].includes(extension) && 'YAML'
  if (!format) return undefined
  const parse: Parse = format === 'JSON' ? JSON.parse : await yamlParser()
  const fault = faultIn(after, parse)
  const lead = `${path} was valid ${format} before this change, and is not now: `
  if (fault === undefined) return withdrawNotes(call, lead)
  return faultIn(before, parse) === undefined ? lead + brief(fault, 200) : undefined
}

/** A program may change a file in several edits, between which it does not parse. */
function withdrawNotes(call: Call, lead: string): undefined {
  for (const { notes } of lineage(call))
    notes.splice(0, notes.length, ...notes.filter((note) => !note.startsWith(lead)))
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
