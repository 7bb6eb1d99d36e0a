// Describes an error that a user's code threw: its message, the place in the user's source, and its causes.
import { existsSync, readFileSync } from 'node:fs'
import { SourceMap } from 'node:module'
import { unescape as decodePercents } from 'node:querystring'
import { fileURLToPath } from 'node:url'
import { inspect } from 'node:util'
import { codeOf } from '../kernel/index.ts'
import { distFile } from './dist.ts'
import { displayPath, isInside } from './paths.ts'

const maxCauses = 8
const frameLine = /^\s+at (?:async )?(?:.*? \()?((?:file:\/\/)?\/.+):(\d+):(\d+)\)?$/gm
/** Where the module loader keeps the bundles of users' files, each with its source map beside it. */
const bundlePath = /\/cache\/modules\/\w+\.mjs$/

interface Frame {
  file: string
  line: number
  column: number
}

function framesOf(error: unknown): Frame[] {
  const stack = error instanceof Error ? String(error.stack) : ''
  return [...stack.matchAll(frameLine)].map(([, file = '', line, column]) => ({
    file: file.startsWith('file:///') ? fileURLToPath(file) : file,
    line: Number(line),
    column: Number(column),
  }))
}

/** The innermost `file:line` of the error that is in a tool or plugin file, or in a file that one imports. */
export function placeInModule(error: unknown): string | undefined {
  const frame = framesOf(error).find(({ file }) => bundlePath.test(file) && existsSync(`${file}.map`))
  if (!frame) return undefined
  const map = new SourceMap(JSON.parse(readFileSync(`${frame.file}.map`, 'utf8')))
  const origin = map.findOrigin(frame.line, frame.column)
  return 'fileName' in origin ? `${decodePercents(origin.fileName)}:${origin.lineNumber}` : undefined
}

/** The innermost `file:line` of the error that is neither in dsh nor in a package: that of a program that embeds dsh. */
export function placeInHost(error: unknown, cwd: string): string | undefined {
  const frame = framesOf(error).find(({ file }) => !file.includes('/node_modules/') && !isInside(distFile('.'), file))
  return frame && `${displayPath(cwd, frame.file)}:${frame.line}`
}

/** The message comes first and unchanged, so that a program can still recognise it. */
export function describeError(error: unknown, place?: string): string {
  const causes = new Set([error])
  for (const each of causes) {
    if (!(each instanceof Error) || causes.size > maxCauses) continue
    if (each.cause !== undefined) causes.add(each.cause)
    // A connection that fails on several addresses has no message of its own, only these.
    if (each instanceof AggregateError) for (const inner of each.errors.slice(0, 3)) causes.add(inner)
  }
  const [message, ...others] = [...causes].map(summarise)
  return [message, ...(place ? [`  at ${place}`] : []), ...others.map((cause) => `  caused by: ${cause}`)].join('\n')
}

function summarise(error: unknown): string {
  if (error instanceof Error) return error.message || (codeOf(error) ?? error.name)
  return typeof error === 'string' ? error : inspect(error, { breakLength: Number.POSITIVE_INFINITY })
}
