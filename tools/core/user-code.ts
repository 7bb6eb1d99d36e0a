import { isDefinedByUser } from '../../base/define-tool.ts'
import { describeError, placeInHost, placeInModule } from '../../base/error-report.ts'
import { displayPath } from '../../base/paths.ts'
import { ownStrayErrors } from '../../base/stray-errors.ts'
import { isSuspension } from '../../base/suspension.ts'
import { codeOf, DshError } from '../../kernel/index.ts'
import type { Call, Tool } from '../../seams/tools.ts'

/** A callback that threw may be the one that was to end the call. After one has, the call has this long to end. */
const afterThrowMs = 3000

/** The last stray error of each tool, so that an interval that keeps throwing is reported once. */
const lastReported = new WeakMap<Tool, { call: number; text: string }>()

/** Whether `run` is a user's own code, as opposed to dsh's, a saved program's or a server's. */
export function isUserCode(tool: Tool): boolean {
  return isDefinedByUser(tool) || (tool.added === true && !tool.composite && tool.namespace === undefined)
}

/** Runs a user's tool. What it throws gets its place and its causes, and a stray error of its does not end dsh. */
export async function runUserCode(call: Call, run: () => unknown): Promise<unknown> {
  let isRunning = true
  let timer: NodeJS.Timeout | undefined
  try {
    return await new Promise((resolve, reject) => {
      function onStray(error: unknown, origin: string): void {
        const kind = origin === 'unhandledRejection' ? 'left a rejection unhandled' : 'threw from a callback'
        const text = `Tool ${call.name} ${kind}: ${describe(call, error)}`
        warnOnce(call, text)
        if (!isRunning) return
        if (!call.notes.includes(text) && call.notes.length < 10) call.notes.push(text)
        if (origin === 'unhandledRejection') return
        const code = call.tool.readOnly ? 'tool-failed' : 'outcome-unknown'
        timer ??= setTimeout(reject, afterThrowMs, new DshError(code, `${text}\nIt did not return after that.`))
      }
      ownStrayErrors(onStray, async () => run()).then(resolve, reject)
    })
  } catch (error) {
    // An error of dsh, such as that of a call that the tool made, is complete as it is.
    if (error instanceof DshError || isSuspension(error) || call.signal.aborted) throw error
    throw new DshError(codeOf(error) ?? 'tool-failed', describe(call, error), { cause: error })
  } finally {
    isRunning = false
    clearTimeout(timer)
  }
}

function describe({ tool, agent }: Call, error: unknown): string {
  const cwd = agent.ctx.get('environment')?.cwd ?? process.cwd()
  const place = placeInModule(error) ?? (tool.definedIn ? displayPath(cwd, tool.definedIn) : placeInHost(error, cwd))
  return describeError(error, place)
}

function warnOnce({ id, tool, agent }: Call, text: string): void {
  const last = lastReported.get(tool)
  if (last?.call === id && last.text === text) return
  lastReported.set(tool, { call: id, text })
  // The session may have been closed since the call.
  if (agent.ctx.listens('warning')) agent.ctx.emit('warning', text)
  else process.emitWarning(text, 'dsh')
}
