// A program's value is only strings, so the report cannot see which of them came from a command. It finds out from the
// log: terminal codes are cleaned away if some command printed such codes, except in lines that a file had as well.
import { CallTree } from '../../base/call-tree.ts'
import type { CleanText } from '../../base/report/sections.ts'
import { cleanCommandOutput, hasTerminalCodes } from '../../base/report/terminal-text.ts'
import type { Json } from '../../seams/json.ts'
import type { Session } from '../../seams/session.ts'

interface Sources {
  commandsHadCodes: boolean
  /** Of each line with codes that `read` or `grep` gave, the stretch from its first code to its last. */
  fromFiles: Set<string>
}

/** The log is read, up to `lastSeq`, only once a text with codes is met. Variables may hold output from earlier programs. */
export function cleanerFor(session: Session, lastSeq: number): CleanText {
  let sources: Sources | undefined
  return (text) => {
    if (!hasTerminalCodes(text)) return text
    sources ??= sourcesIn(new CallTree(session.read().slice(0, lastSeq)))
    const { commandsHadCodes, fromFiles } = sources
    return commandsHadCodes ? cleanCommandOutput(text, (line) => fromFiles.has(codedStretch(line))) : text
  }
}

function sourcesIn({ byId }: CallTree): Sources {
  const sources: Sources = { commandsHadCodes: false, fromFiles: new Set() }
  for (const { call, start, result } of byId.values()) {
    if (call.tool === 'read' || call.tool === 'grep') {
      const lines = textsWithCodes(result?.data.value).flatMap((text) => text.split(/\r?\n/))
      for (const line of lines.filter(hasTerminalCodes)) sources.fromFiles.add(codedStretch(line))
    } else if (start?.data.effects === 'shell' || call.tool.startsWith('job_'))
      sources.commandsHadCodes ||= textsWithCodes(result?.data.value).length > 0
  }
  return sources
}

function textsWithCodes(value: Json | undefined): string[] {
  if (typeof value === 'string') return hasTerminalCodes(value) ? [value] : []
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsWithCodes) : []
}

/** A program may put a path or a number before a line, so only this stretch is compared. */
function codedStretch(line: string): string {
  const places = ['\x1b', '\r'].flatMap((code) => [line.indexOf(code), line.lastIndexOf(code)]).filter((at) => at >= 0)
  return line.slice(Math.min(...places), Math.max(...places) + 1)
}
