import { fullName } from '../../base/calls.ts'
import { disownStrayErrors } from '../../base/stray-errors.ts'
import { DshError } from '../../kernel/index.ts'
import type { Call, Tool, ToolContext } from '../../seams/tools.ts'
import { toJson } from './to-json.ts'
import { isUserCode, runUserCode } from './user-code.ts'

/** How long an aborted tool has to stop before it is given up. */
const graceMs = 400

/** Runs a tool's own code. It has ended only when the calls that it made have settled. */
export async function invoke(call: Call, args: unknown): Promise<unknown> {
  let inner: InnerCalls | undefined
  let hasEnded = false
  const context = {
    call,
    signal: call.signal,
    progress(text: string): void {
      if (!hasEnded) disownStrayErrors(() => call.agent.ctx.emit('tools/progress', call, String(text)))
    },
    get tools(): ToolContext['tools'] {
      inner ??= new InnerCalls(call)
      return inner.tools
    },
  }
  try {
    const run = (): unknown => call.tool.run(args, context)
    const result = isUserCode(call.tool) ? runUserCode(call, run) : run()
    return result instanceof Promise && !call.tool.composite ? await unlessAbandoned(call, result) : await result
  } finally {
    hasEnded = true
    if (inner) await inner.close()
  }
}

function unlessAbandoned({ signal, name, tool }: Call, work: Promise<unknown>): Promise<unknown> {
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined
    const abandon = (): void => {
      const unknown = new DshError('outcome-unknown', `${name} was aborted and did not stop: outcome unknown.`)
      timer = setTimeout(reject, tool.readOnly ? 20 : graceMs, tool.readOnly ? signal.reason : unknown)
    }
    if (signal.aborted) abandon()
    else signal.addEventListener('abort', abandon)
    work.then(resolve, reject).finally(() => {
      signal.removeEventListener('abort', abandon)
      clearTimeout(timer)
    })
  })
}

/** The `tools` that a tool is given. */
class InnerCalls {
  readonly tools: ToolContext['tools'] = Object.create(null)
  readonly #flying = new Set<Promise<unknown>>()
  #closed = false

  constructor(parent: Call) {
    const dispatcher = parent.agent.ctx.get('tools')?.dispatcher(parent.agent, parent)
    const bind = (tool: Tool) => async (args: unknown) => {
      const name = fullName(tool)
      if (this.#closed)
        throw new DshError('call-late', `${parent.name} has already returned, so it cannot call ${name}.`)
      const outcome = await dispatcher?.call({
        name,
        args: toJson(args ?? {}),
        signal: parent.signal,
        line: parent.line,
      })
      if (!outcome?.error) return outcome?.value
      throw Object.assign(new DshError(outcome.error.code, outcome.error.message), { toolName: name })
    }
    for (const tool of dispatcher?.tools.filter(({ modelOnly }) => !modelOnly) ?? []) {
      if (tool.namespace !== undefined) this.tools[tool.namespace] ??= Object.create(null)
      const holder = tool.namespace === undefined ? this.tools : this.tools[tool.namespace]
      holder[tool.name] = (args: unknown) => this.#track(disownStrayErrors(() => bind(tool)(args)))
    }
  }

  async close(): Promise<void> {
    while (this.#flying.size > 0) await Promise.allSettled(this.#flying)
    this.#closed = true
  }

  #track(result: Promise<unknown>): Promise<unknown> {
    const land = (): boolean => this.#flying.delete(result)
    this.#flying.add(result)
    result.then(land, land)
    return result
  }
}
