// A cut names the `read_output` call that gives exactly what is missing. Its id is that of the logged call, alone for
// the call's plain output, with `.N` for the body of section N, and with `.all` for all its sections as one text.
// With `.answer`, it is what a program gave to `finish`. With `.text` or `.binary`, it is what a tool gave beside its value.
import type { Gap } from './fit.ts'
import { joinSections, type Section } from './sections.ts'

/** `isPlain` tells whether a section's body is the whole of the call's plain output. */
export function cutNotes(callId: number, budget: number, isPlain: (section: number) => boolean): (gap: Gap) => string {
  return (gap) => {
    const isWhole = gap.section !== undefined && isPlain(gap.section)
    return cutNote(isWhole ? `${callId}` : `${callId}.${gap.section ?? 'all'}`, gap, budget)
  }
}

export function cutNote(id: string, { offset, length }: Gap, budget: number): string {
  const call = `tools.read_output({ id: "${id}", offset: ${offset}, limit: ${length} })`
  return `[${length} characters cut${length > budget ? ', more than can be shown at once' : ''}: ${call}]`
}

/** The text that the part of an id after its dot stands for. */
export function partNamed(sections: readonly Section[], part: string): string | undefined {
  return part === 'all' ? joinSections(sections) : sections[Number(part)]?.body
}
