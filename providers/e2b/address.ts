import { unescape as decode } from 'node:querystring'
import { DshError } from '../../kernel/index.ts'
import { parsePath } from '../remote/path.ts'

export interface E2bAddress {
  /** The same for every spelling of one address. */
  url: string
  template: string
  /** Absolute, or under `~`. */
  path: string
}

/** A template may have a tag after a colon. The slash after its team's name is written as %2F. */
const shape = /^e2b:\/\/(\w(?:[\w.:-]|%2F)*)(\/\P{Cc}*)$/iu

export const isE2bAddress = (given: string): boolean => /^e2b:/i.test(given)

export function parseE2bAddress(given: string): E2bAddress {
  const [, template, rest = ''] = shape.exec(given) ?? []
  if (!template) {
    const example = 'such as e2b://base/~ for the home folder of the template "base"'
    throw new DshError('usage', `--remote takes e2b://TEMPLATE/path, ${example}. It got ${JSON.stringify(given)}.`)
  }
  const { spelling, path } = parsePath(rest)
  return { url: `e2b://${template}${spelling}`, template: decode(template), path }
}
