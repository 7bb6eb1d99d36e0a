// A task's check is a program of one command, so it is logged, confined and audited like any other.
import stripAnsi from 'strip-ansi'
import { z } from 'zod'
import { fencedSection, joinSections } from '../../base/report/sections.ts'
import type { Outcome } from '../../seams/tools.ts'
import type { SessionController } from '../../session/controller.ts'
import type { Step, StepResult } from './step-log.ts'
import { lastProgram } from './steps.ts'

const shownChars = 1000
/** A day, so that the limit which counts is the program's wall time, which `--timeout` sets. */
const dayMs = 86_400_000
const commandResult = z.object({ exitCode: z.number().nullable(), stdout: z.string(), stderr: z.string() })

export function checkStep(session: SessionController, check: string, signal: AbortSignal): Step {
  // Of several lines, any that fails must fail the check.
  const command = check.trim().includes('\n') ? `set -e\n${check}` : check.trim()
  const code = `return await tools.bash({ command: ${JSON.stringify(command)}, timeoutMs: ${dayMs} })`

  function conclude(outcome: Outcome): StepResult {
    const { report } = lastProgram(session, outcome, signal)
    const problem = problemOf(outcome)
    if (problem === undefined) return { text: '' }
    const source = joinSections([fencedSection('This check must pass, and it failed after the program:\n', check)])
    const hopeless = outcome.error !== undefined && outcome.error.kind !== 'timeout'
    return { problem, hopeless, text: `${source}\n\nIts report:\n${report}` }
  }

  return {
    kind: 'check',
    input: check,
    start: async () => conclude((await session.run({ code, description: "Run the task's check" }, { signal })).outcome),
    async resume() {
      const { program } = await session.resume({ signal, programsOnly: true })
      // A command that was cut off gave no verdict, so the check starts again.
      return program?.outcome.ok ? conclude(program.outcome) : undefined
    },
  }
}

function problemOf({ value, error }: Outcome): string | undefined {
  if (error) return `The check could not be finished. ${error.message}`
  const { exitCode, stdout, stderr } = commandResult.parse(value)
  if (exitCode === 0) return undefined
  return `The check failed (exit ${exitCode ?? 'by a signal'}). ${stripAnsi(stdout + stderr).slice(-shownChars)}`.trim()
}
