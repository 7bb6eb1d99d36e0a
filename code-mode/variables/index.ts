// How variables last.
//
// Every program runs in a fresh isolate, and nothing of it is kept when it ends. Its log is enough to run it again,
// without running any tool (see ../replay.ts). So a value is made again only when a later program names it:
//
//   const r = await tools.bash({ command: 'npm test' })   // the first program: the log notes that it declares `r`
//   return r.stdout                                       // the second program: `r` is a free name
//
// Before the second program is checked, the first is replayed, and gives the value that `r` has at its end
// (gather.ts). The check gets the type of that value (types.ts). The value is logged as the second program's input, so
// that program too replays alone. It may change `r`, so from then on it is the one that holds `r` (notebook.ts), and
// however long a session gets, no chain of programs has to be replayed.
import { brief, lineOf } from '../../base/text.ts'
import type { CodeRuntime, ProgramError } from '../../seams/code-runtime.ts'
import type { SessionEvents } from '../../seams/events.ts'
import type { Call } from '../../seams/tools.ts'
import type { KnownVariables, Mention, ProgramNames } from '../../seams/variables.ts'
import { type Gathered, gather } from './gather.ts'
import { type Notebook, notebookOf } from './notebook.ts'
import { declareVariables, holdingFunctions } from './types.ts'

/** All that a program is given of earlier programs. */
export interface Inheritance {
  /** Set if it names something that cannot be carried. */
  refusal?: ProgramError
  /** For the check. */
  declarations: string
  known?: KnownVariables
  /** For its `program/start`. */
  logged: Pick<SessionEvents['program/start'], 'declares' | 'takes' | 'carried'>
}

const MAX_REFUSALS = 10
const MAX_SUGGESTIONS = 200

/** Calls `run` with what the program inherits. If that is anything, no other program takes it until `run` is done. */
export async function withVariables<Result>(
  runtime: CodeRuntime,
  call: Call,
  code: string,
  run: (inheritance: Inheritance) => Promise<Result>,
): Promise<Result> {
  const notebook = notebookOf(call.agent.session)
  const names = await runtime.names(code)
  const wanted = names.free.map(({ name }) => name).filter((name) => notebook.holders.has(name))
  if (wanted.length === 0) return run(inherit(code, names, notebook, { snapshots: [], verdicts: new Map() }))
  return notebook.inTurn(call.signal, async () => {
    const inheritance = inherit(code, names, notebook, await gather(runtime, call, notebook, wanted))
    if (call.signal.aborted)
      inheritance.refusal = { kind: 'aborted', message: 'The program was cancelled before it ran.' }
    return run(inheritance)
  })
}

function inherit(code: string, names: ProgramNames, notebook: Notebook, gathered: Gathered): Inheritance {
  const { snapshots } = gathered
  const takes = snapshots.flatMap(({ values }) => values.map(([name]) => name))
  const declares = [...names.declared, ...names.assigned.filter((name) => !takes.includes(name))]
  const usedByFunctions = new Set(snapshots.flatMap(({ functions }) => functions.flatMap(({ uses }) => uses)))
  // The check need not know a variable that came along only because it shares an object with another.
  const named = new Set(names.free.map(({ name }) => name))
  return {
    refusal: refuse(code, mistakesOf(names, notebook, gathered)),
    declarations: snapshots.map((snapshot) => declareVariables(snapshot, usedByFunctions)).join(''),
    known:
      named.size === 0
        ? undefined
        : {
            taken: takes.filter((name) => named.has(name)),
            functions: snapshots.flatMap(holdingFunctions),
            others: notebook.kept().slice(0, MAX_SUGGESTIONS),
            changed: names.declared.filter((name) => usedByFunctions.has(name)),
          },
    logged: { ...(declares.length > 0 && { declares }), ...(takes.length > 0 && { takes, carried: snapshots }) },
  }
}

type Mistake = Mention & { message: string }

function mistakesOf(names: ProgramNames, notebook: Notebook, { verdicts }: Gathered): Mistake[] {
  const lost = names.free.flatMap((mention): Mistake[] => {
    const reason = mention.optional ? undefined : whyLost(mention.name, verdicts, names.declared)
    return reason
      ? [{ ...mention, message: `cannot be taken from an earlier program: ${reason}. Declare it again.` }]
      : []
  })
  // This would throw, and the earlier value would then be gone.
  const message = 'is declared again here, so its earlier value cannot be read. Assign to it, or use another name.'
  const premature = names.premature.filter(({ name }) => notebook.holders.get(name)?.set)
  return [...lost, ...premature.map((mention) => ({ ...mention, message }))]
}

/** Why a variable, or one that its functions use, cannot be carried. `declared` are those that the program makes anew. */
function whyLost(name: string, verdicts: Gathered['verdicts'], declared: string[]): string | undefined {
  const needed = new Set([name])
  for (const next of needed) {
    const verdict = verdicts.get(next) ?? { uses: [] }
    if ('problem' in verdict)
      return next === name ? verdict.problem : `it uses \`${next}\`, which is lost: ${verdict.problem}`
    for (const used of verdict.uses) if (!declared.includes(used)) needed.add(used)
  }
  return undefined
}

function refuse(code: string, mistakes: Mistake[]): ProgramError | undefined {
  const shown = mistakes.sort((a, b) => a.line - b.line).slice(0, MAX_REFUSALS)
  const lines = shown.map(
    ({ name, line, message }) => `Line ${line}: \`${name}\` ${message}\n  ${line} | ${brief(lineOf(code, line), 160)}`,
  )
  return shown[0] && { kind: 'type', line: shown[0].line, message: lines.join('\n') }
}
