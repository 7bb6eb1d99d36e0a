import type { Node } from '@babel/types'
import type { Evidence } from './evidence.ts'
import { originOf } from './flow.ts'
import { always, innerOf, isArrayOf, isPromise, isResult, listOf, memberNames, type Type } from './value.ts'

export interface Finding {
  /** Gives the line, and decides whether the mistake can be reached. */
  at: Node
  message: string
  /** The callee of the tool whose signature would help. */
  tool?: Node
}

const QUOTE_CHARS = 60

export function quote(evidence: Evidence, node: Node): string {
  if (node.type.endsWith('Pattern')) return 'The destructured value'
  const text = evidence.tree.text(node).replace(/\s+/g, ' ')
  return `\`${text.length > QUOTE_CHARS ? `${text.slice(0, QUOTE_CHARS)}…` : text}\``
}

export function toolBehind(evidence: Evidence, value: Node): Node | undefined {
  const origin = originOf(evidence.tree, value)
  return typeof origin === 'object' ? origin.callee : undefined
}

/** How to get from a promise or a whole result to the value that was meant. */
export function remedy(type: Type): string {
  if (always(type, isPromise)) return ' Add `await`.'
  if (always(type, (variant) => isArrayOf(variant, isPromise))) return ' Use `await Promise.all(...)`.'
  const results = always(type, isResult) ? type : innerOf(type)
  if (!always(results, isResult)) return ''
  const fields = memberNames(results.filter(isResult))
  return fields.length > 0 ? ` Use a field of ${results === type ? 'it' : 'each'}: ${listOf(fields)}.` : ''
}
