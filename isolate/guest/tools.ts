import type { CallError } from '../../seams/code-runtime.ts'
import type { Setup, Site, ToolTable } from '../wire/protocol.ts'
import { encodeJson } from './encode.ts'
import { rememberCall } from './finish.ts'
import { ask, tell } from './host.ts'
import { noteResult } from './lasting/origins.ts'
import { create, define, defineLazy, NativeError, quote, SafeMap } from './primordials.ts'
import { createPromise, fulfil } from './promises.ts'
import { nextNumber, requestCall } from './requests.ts'
import { placeError, siteOfCall } from './site.ts'
import { stopIfInspected } from './variables.ts'

export class ToolCallError extends NativeError {
  readonly toolName: string
  readonly code: string

  constructor(message: string, toolName = '', code = 'error') {
    super(message)
    this.toolName = toolName
    this.code = code
  }

  /** The status of an HTTP error, whose code is such as `http-404`. */
  get status(): number | undefined {
    return /^http-\d+$/.test(this.code) ? Number(this.code.slice('http-'.length)) : undefined
  }
}
define(ToolCallError, 'name', 'ToolCallError')
define(ToolCallError.prototype, 'name', 'ToolCallError')

/** Stands in when the program is not on the stack, as in `promise.then(tools.read)`. */
let lastSite: Site = ''

const toolsWithUnsentCalls = new SafeMap<number, true>()

/** The program may catch this failure, and the host must still know of it to judge the program's answer. */
function noteUnsent(index: number, site: Site): void {
  if (toolsWithUnsentCalls.get(index)) return
  toolsWithUnsentCalls.set(index, true)
  tell(`["unsent",${index},"${site}"]`)
}

function call(toolName: string, index: number, args: unknown): Promise<unknown> {
  const site = siteOfCall(args) || lastSite
  lastSite = site
  let text = ''
  let invalid: CallError | undefined
  try {
    text = encodeJson(args, 'args')
  } catch (error) {
    invalid = { code: 'invalid-arguments', message: (error as Error | undefined)?.message as string }
  }
  return createPromise((resolve, reject) => {
    const fail = ({ code, message }: CallError): void => {
      const error = new ToolCallError(message, toolName, code)
      placeError(error, site)
      reject(error)
    }
    if (invalid) {
      noteUnsent(index, site)
      return fail(invalid)
    }
    stopIfInspected(nextNumber())
    requestCall(index, site, text, (result) => {
      if (result[1] !== 'value') return fail(result[2])
      noteResult(toolName, result[2])
      rememberCall(result[2], result[0])
      fulfil(resolve, result[2])
    })
  })
}

function bind(table: ToolTable, prefix: string): object {
  const target = create(null)
  for (let row = 0; row < table.length; row++) {
    const { 0: name, 1: index } = table[row] as ToolTable[number]
    target[name] = (args: unknown = {}) => call(prefix + name, index, args)
  }
  return target
}

export function createTools({ tools, namespaces }: Setup): object {
  const root = bind(tools, '')
  for (const name of namespaces)
    defineLazy(root, name, () => bind(ask(`["namespace",${quote(name)}]`), `${name}.`), true)
  return root
}
