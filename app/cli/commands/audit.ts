import picomatch from 'picomatch'
import { CallTree, walk } from '../../../base/call-tree.ts'
import { runCodeName } from '../../../base/calls.ts'
import { netChanges } from '../../../base/diff.ts'
import { brief, plural } from '../../../base/text.ts'
import { DshError } from '../../../kernel/index.ts'
import type { Harness } from '../../../seams/harness.ts'
import { collectEffects } from '../../../session/changes.ts'
import {
  type Audit,
  type AuditCall,
  answerOf,
  auditOf,
  descriptionOf,
  keepCallsOf,
  outcomeOf,
  pathsOf,
  stepsOf,
} from '../../../session/views/audit.ts'
import { inspectCall } from '../../../session/views/inspect.ts'
import { nestSubagents } from '../../../session/views/subagents.ts'
import { auditText } from '../../render/audit.ts'
import { reportCall, reportOf } from '../../render/audit-report.ts'
import { plainJson } from '../../render/plain.ts'
import { replayVerdicts } from '../../render/replay.ts'
import { stepLines, stepThrough } from '../../render/step.ts'
import { painter, print } from '../../render/style.ts'
import { type Flags, interruption, withLogs } from './shared.ts'

export interface AuditFlags extends Flags {
  step?: number
  html?: string
  mask?: boolean
  all?: boolean
  tool?: string
  status?: string
  path?: string
}

/** Enough to run programs again, and no tool that could have an effect. */
const replayRows = ['tools', 'code-runtime', 'run-code']

export function audit(prefix: string | undefined, flags: AuditFlags): Promise<number> {
  return withLogs(
    flags,
    async (sessions, harness) => {
      const id = sessions.resolve(prefix)
      const { header, events } = sessions.read(id)
      const tree = new CallTree(events)
      const whole = nestSubagents(auditOf(id, tree.roots), tree, sessions)
      if (flags.step !== undefined && flags.html === undefined) return showStep(harness, tree, whole, flags)
      const effects = collectEffects(events, sessions, tree)
      const changes = netChanges(effects.changes)
      const shown = filtered(whole, flags)
      if (flags.html !== undefined) {
        const { writePage } = await import('../../web/export/write.ts')
        const first = flags.step === undefined ? undefined : callAt(stepsOf(whole), flags.step - 1, id)
        await writePage(flags.html, {
          harness,
          flags,
          header,
          tree,
          audit: shown,
          report: reportOf(shown, changes, effects.gaps),
          records: effects.calls,
          first,
        })
      } else if (flags.json) print(plainJson(reportOf(shown, changes, effects.gaps)))
      else
        print(
          auditText(shown, changes, { paint: painter(process.stdout), all: flags.all ?? false, gaps: effects.gaps }),
        )
      return 0
    },
    flags.step === undefined && flags.html === undefined ? [] : replayRows,
  )
}

function filtered(whole: Audit, { tool, status, path }: AuditFlags): Audit {
  if (!tool && !status && !path) return whole
  const isTool = tool ? picomatch(tool, { bash: true }) : () => true
  const isPath = picomatch(path ? [path, `${path.replace(/\/$/, '')}/**`, `**/${path}`] : '**', { dot: true })
  const fits = (call: AuditCall): boolean =>
    isTool(call.tool) &&
    (!status || outcomeOf(call) === status) &&
    (!path || pathsOf(call).some((own) => isPath(own.replace(/^\.\//, ''))))
  const kept: Audit = keepCallsOf(whole, fits)
  const given = Object.entries({ tool, status, path }).flatMap(([name, value]) => (value ? `--${name} ${value}` : []))
  const share = `${stepsOf(kept).length} of ${plural(stepsOf(whole).length, 'call')}`
  return { ...kept, filter: `Filtered by ${given.join(' ')}: ${share} shown.` }
}

function callAt(steps: AuditCall[], index: number, session: string): AuditCall {
  const call = steps[index]
  if (call) return call
  throw new DshError('usage', `There is no step ${index + 1}: session ${session} has ${plural(steps.length, 'call')}.`)
}

async function showStep(harness: Harness, tree: CallTree, whole: Audit, flags: AuditFlags): Promise<number> {
  const steps = stepsOf(whole)
  const paint = painter(process.stdout)
  const signal = interruption()
  const detail = async (index: number) => {
    const call = callAt(steps, index, whole.session)
    return { call, total: steps.length, ...(await inspectCall(harness.service('programs'), tree, call.id, signal)) }
  }
  const first = (flags.step ?? 1) - 1
  const { call, ...rest } = await detail(first)
  if (flags.json) print(plainJson({ session: whole.session, ...reportCall(call), ...rest }))
  else if (!process.stdin.isTTY || !process.stdout.isTTY) print(stepLines({ call, ...rest }, paint).join('\n'))
  else
    await Promise.race([
      stepThrough(steps.length, first, async (index) => stepLines(await detail(index), paint), paint),
      new Promise((stop) => signal.addEventListener('abort', stop)),
    ])
  return 0
}

export function replay(prefix: string | undefined, flags: Flags): Promise<number> {
  return withLogs(
    flags,
    async (sessions, harness) => {
      const session = sessions.resolve(prefix)
      const signal = interruption()
      const paint = painter(process.stdout)
      const programs = []
      for (const record of walk(new CallTree(sessions.read(session, { unmask: true }).events).roots)) {
        if (!record.program) continue
        const result = await harness.service('programs').replay(record, signal)
        const { answer } = answerOf(record)
        programs.push({ id: record.id, calls: record.children.length, ...result, answer })
        const name = record.call.tool === runCodeName ? brief(descriptionOf(record) ?? '', 60) : record.call.tool
        const verdict = paint(replayVerdicts[result.status], result.status === 'diverged' ? 'red' : 'green')
        if (!flags.json)
          print(
            `Program ${programs.length}${name && paint(` (${name})`)}, ${plural(record.children.length, 'call')}: ${verdict}${result.message ? `\n${paint(result.message)}` : ''}`,
          )
        if (!flags.json && answer !== undefined && result.status === 'same')
          print(paint(`  Its answer: ${brief(answer, 300)}`))
      }
      const ok = programs.every(({ status }) => status !== 'diverged')
      if (flags.json) print(plainJson({ session, ok, programs }))
      else if (programs.length === 0) print(`Session ${session} has no programs.`)
      return ok ? 0 : 1
    },
    replayRows,
  )
}
