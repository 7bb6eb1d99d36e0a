// Finds what secret files hold now, and what the log shows that they held.

import { readFileSync } from 'node:fs'
import { argsOf } from '../../../base/call-tree.ts'
import { isObject } from '../../../base/json.ts'
import { nativePath } from '../../../base/path-bytes.ts'
import { statIfReachable } from '../../../base/stat.ts'
import type { Json } from '../../../seams/json.ts'
import type { CallRecord } from '../../../seams/records.ts'

type IsSecret = (path: string) => boolean

const maxFileBytes = 256 * 1024

/** The texts of these files. `unread` counts those that are too large, or closed to this user. */
export function readSecretFiles(paths: string[]): { texts: string[]; unread: number } {
  const files = paths.filter((path) => statIfReachable(path)?.isFile())
  const texts = files.flatMap((path) => {
    if ((statIfReachable(path)?.size ?? 0) > maxFileBytes) return []
    try {
      // A comment is prose, whose words are no secret, unless it holds a setting that is switched off.
      return readFileSync(nativePath(path), 'utf8').replace(/^\s*#+[ \t]*(?:([\w.-]+=.*)|.*)/gm, '$1')
    } catch {
      return []
    }
  })
  return { texts, unread: files.length - texts.length }
}

/** The texts that these calls read from secret files or wrote to them. */
export function secretTexts(records: CallRecord[], isSecret: IsSecret): Set<string> {
  const found = new Set<string>()
  const namesSecret = (value: Json | undefined): boolean =>
    isObject(value) && [value.file_path, value.path].some((path) => typeof path === 'string' && isSecret(path))

  function gather(value: Json | undefined, secret: boolean): void {
    if (typeof value === 'string' && secret) found.add(value)
    if (typeof value !== 'object' || value === null) return
    const inside = secret || namesSecret(value)
    for (const [key, member] of Object.entries(value))
      if (!/^(file_path|paths?|pattern|include)$/.test(key)) gather(member, inside)
  }

  for (const record of records) {
    const args = argsOf(record)
    gather(args, false)
    if (!isInBackground(record))
      gather(record.result?.data.value, namesSecret(args) || commandNamesSecret(record, isSecret))
    for (const { path, before, after } of record.changes)
      if (isSecret(path)) gather([before?.text ?? '', after?.text ?? ''], true)
  }
  for (const setting of backgroundSettings(records, isSecret)) found.add(setting)
  return found
}

const isInBackground = ({ call }: CallRecord): boolean => /^(job|terminal)_/.test(call.tool)

/** A word with wildcards, such as `.env*`, counts as the name that is left without them. */
function commandNamesSecret(record: CallRecord, isSecret: IsSecret): boolean {
  const args = argsOf(record)
  const command = isObject(args) && (record.call.tool === 'terminal_send' ? args.text : args.command)
  if (typeof command !== 'string') return false
  const words = command.split(/[\s"'`<>|;&()=]+/).flatMap((word) => [word, word.replace(/[*?]|\{.*\}/g, '')])
  return words.some((word) => word !== '' && isSecret(word))
}

/**
 * The `NAME=value` lines that a job or a terminal printed after it was given a command that names a secret file. Its
 * output comes in later calls and is mixed with that of other commands, so the rest of it does not count.
 */
function backgroundSettings(records: CallRecord[], isSecret: IsSecret): string[] {
  const exposed = new Set<Json | undefined>()
  return records.filter(isInBackground).flatMap((record) => {
    const args = argsOf(record)
    const value = record.result?.data.value
    if (!isObject(args) || !isObject(value)) return []
    const id = args.id ?? value.id
    if (commandNamesSecret(record, isSecret)) exposed.add(id)
    const printed = exposed.has(id) ? Object.values(value).filter((part) => typeof part === 'string') : []
    return printed.flatMap((text) => text.match(/\b[A-Za-z_]\w*=.+/g) ?? [])
  })
}
