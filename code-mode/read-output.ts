import { z } from 'zod'
import { CallTree } from '../base/call-tree.ts'
import { runCodeName } from '../base/calls.ts'
import { DshError, definePlugin } from '../kernel/index.ts'
import type { ProgramRecord } from '../seams/records.ts'
import { toolNamed } from '../tools/core/dispatcher.ts'
import { valueText } from '../tools/core/registry.ts'
import { outputOf } from './report.ts'

/** The id is that of a call, so the log is the only place where an output is kept. */
export default definePlugin({
  name: 'read-output',
  inject: ['tools'],
  apply(ctx) {
    ctx.tools.register(ctx, {
      name: 'read_output',
      description: 'The whole of an output that was cut short for the model. offset and limit count characters.',
      input: z.object({ id: z.string(), offset: z.int().min(0).optional(), limit: z.int().min(1).optional() }),
      output: z.object({ content: z.string() }),
      readOnly: true,
      render: ({ content }) => content,
      run({ id, offset = 0, limit = Infinity }, { call: { agent } }) {
        const record = /^[1-9]\d*$/.test(id)
          ? new CallTree(agent.session.read(Number(id))).byId.get(Number(id))
          : undefined
        if (!record?.result) throw new DshError('output-unknown', `This session has no output with the id "${id}".`)
        const { value, error } = record.result.data
        const whole =
          record.call.tool === runCodeName && record.program
            ? wholeOutput(record.program)
            : (error?.message ?? valueText(toolNamed(ctx.tools.list(agent), record.call.tool), value))
        return { content: whole.slice(boundary(whole, offset), boundary(whole, offset + limit)) }
      },
    })
  },
})

/** A report cuts a long error as well as long output. */
function wholeOutput({ logs, end }: ProgramRecord): string {
  return outputOf({ logs, value: end?.error?.message ?? end?.value })
}

/** Moves past the middle of a surrogate pair, so that pages are well-formed and still join up. */
function boundary(text: string, index: number): number {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index + 1 : index
}
