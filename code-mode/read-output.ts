import { z } from 'zod'
import { CallTree, sourceOf } from '../base/call-tree.ts'
import { runCodeName } from '../base/calls.ts'
import { allOf } from '../base/events.ts'
import { partNamed } from '../base/report/cut-notes.ts'
import { wholeCharacter } from '../base/report/fit.ts'
import { DshError, definePlugin } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type { Tool } from '../seams/tools.ts'
import { toolNamed } from '../tools/core/dispatcher.ts'
import { resultSections, valueText } from '../tools/core/result-text.ts'
import { cleanerFor } from './report/cleaning.ts'
import { outputSections, plainOutput } from './report/output.ts'

/** The id is that of a call, so the log is the only place where an output is kept. */
export default definePlugin({
  name: 'read-output',
  inject: ['tools'],
  apply(ctx) {
    ctx.tools.register(ctx, {
      name: 'read_output',
      description: 'Output that was cut short for you. offset and limit count characters.',
      input: z.object({ id: z.string(), offset: z.int().min(0).optional(), limit: z.int().min(1).optional() }),
      output: z.object({ content: z.string() }),
      readOnly: true,
      render: ({ content }) => content,
      run({ id, offset = 0, limit = Infinity }, { call: { agent } }) {
        const whole = outputNamed(id, agent, ctx.tools.list(agent))
        if (whole === undefined) throw new DshError('output-unknown', `This session has no output with the id "${id}".`)
        return { content: whole.slice(wholeCharacter(whole, offset), wholeCharacter(whole, offset + limit)) }
      },
    })
  },
})

/** See base/report/cut-notes.ts for the ids. */
function outputNamed(id: string, { session }: Agent, tools: readonly Tool[]): string | undefined {
  const [, call, part] = /^([1-9]\d*)(?:\.(\d+|all|answer|text|binary))?$/.exec(id) ?? []
  const events = call ? session.read(Number(call)) : []
  const record = new CallTree(events).byId.get(Number(call))
  if (!record?.result) return undefined
  const { result, program } = record
  if (part === 'text') return allOf(events, 'tool/text').findLast(({ data }) => data.call === record.id)?.data.text
  if (part === 'binary') {
    const logged = allOf(events, 'tool/binary').findLast(({ data }) => data.call === record.id)
    return logged && JSON.stringify(logged.data.items)
  }
  if (part === 'answer') return program?.end?.finish?.answer
  if (record.call.tool === runCodeName && program?.end) {
    const run = { ...program.end, logs: program.logs, logValues: program.logValues }
    if (part === undefined) return plainOutput(run)
    return partNamed(outputSections(run, sourceOf(record), cleanerFor(session, result.seq)), part)
  }
  const tool = toolNamed(tools, record.call.tool)
  if (part !== undefined) return partNamed(resultSections(tool, result.data), part)
  return result.data.error?.message ?? valueText(tool, result.data.value)
}
