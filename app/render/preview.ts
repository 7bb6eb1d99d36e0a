import { isObject } from '../../base/json.ts'
import { brief } from '../../base/text.ts'
import type { Json } from '../../seams/json.ts'
import type { AuditCall } from '../../session/views/audit.ts'

/** A value on one line. It never walks far into a large one. */
export function previewValue(value: Json | undefined, length: number): string {
  const text = (part: Json | undefined, room: number): string => {
    if (typeof part === 'string')
      return JSON.stringify(part.length > room ? `${part.slice(0, room)}…`.toWellFormed() : part)
    if (typeof part !== 'object' || part === null || room < 4)
      return typeof part === 'object' && part ? '…' : String(part)
    if (Array.isArray(part))
      return `[${part
        .slice(0, 3)
        .map((item) => text(item, room / 2))
        .join(', ')}${part.length > 3 ? `, … ${part.length} in all` : ''}]`
    return `{ ${Object.entries(part)
      .slice(0, 8)
      .map(([key, item]) => `${key}: ${text(item, room * 0.7)}`)
      .join(', ')} }`
  }
  return brief(text(value, length), length)
}

/** The argument that says most about a call, or all of them. */
export function subjectOf({ args }: Pick<AuditCall, 'args'>, length: number): string {
  const main = isObject(args) ? (args.command ?? args.file_path ?? args.pattern) : undefined
  return typeof main === 'string' ? brief(main, length) : previewValue(args, length)
}
