import { z } from 'zod'
import { definePlugin } from '../../kernel/index.ts'
import { claudeCode } from './claude-code.ts'
import { codex } from './codex.ts'
import type { AgentProgram } from './program.ts'
import { delegate, type Installation } from './run.ts'

const programs = { 'claude-code': claudeCode, codex }

function settings(command: string, { widening }: AgentProgram): z.ZodType<Omit<Installation, 'name' | 'program'>> {
  const arg = z.string().refine((text) => !widening.test(text), 'Its rights follow the mode. Use --mode of dsh instead')
  return z.strictObject({
    command: z.string().min(1).default(command),
    args: z.array(arg).default([]),
    env: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String)).default({}),
  })
}

/** Offers only the programs that the configuration names, whatever is on PATH. */
export default definePlugin({
  name: 'external-agents',
  inject: ['subagents', 'subprocess', 'fs', 'secrets', 'environment'],
  config: z.strictObject({
    'claude-code': settings('claude', claudeCode).optional(),
    codex: settings('codex', codex).optional(),
  }),
  apply(ctx, config) {
    for (const [name, program] of Object.entries(programs)) {
      const given = config[name as keyof typeof programs]
      if (!given) continue
      ctx.subagents.register(ctx, name, {
        description: `The user's own ${program.title}, in this workspace. It sees only the prompt.`,
        supports: ['output_schema'],
        ask: `${program.title} acts outside dsh's policy: your rules, secret files and protected files do not bind it.`,
        run: (request, call) => delegate(ctx, { name, program, ...given }, request, call),
      })
    }
  },
})
