import { CallTree } from '../../base/call-tree.ts'
import { fullName } from '../../base/calls.ts'
import { netChanges } from '../../base/diff.ts'
import { belongsTo } from '../../base/sessions.ts'
import { brief } from '../../base/text.ts'
import { DshError, definePlugin, type Injected, type Plugin } from '../../kernel/index.ts'
import { modes } from '../../seams/agent.ts'
import type { SlashCommand } from '../../seams/commands.ts'
import { collectEffects } from '../../session/changes.ts'
import type { SessionController } from '../../session/controller.ts'
import { describeRedo, describeUndo } from '../../session/undo.ts'
import { auditOf, stepsOf } from '../../session/views/audit.ts'
import { inspectCall } from '../../session/views/inspect.ts'
import { age, summariseSession } from '../../session/views/summary.ts'
import { auditText } from './audit.ts'
import { plain } from './plain.ts'
import { stepLines } from './step.ts'

type Needs = Injected<'commands' | 'llm' | 'tools' | 'sessions' | 'environment'>

/** The commands that both interfaces have. Each gives way to a user's own command of its name. */
export function slashCommands(session: SessionController): Plugin {
  return definePlugin({
    name: 'slash-commands',
    inject: ['commands', 'llm', 'tools', 'sessions', 'environment'],
    apply(ctx) {
      const all = [...aboutTheAgent(ctx, session), audit(ctx), ...aboutTheSession(ctx, session)]
      for (const command of all) ctx.commands.register(ctx, { ...command, fallback: true })
    },
  })
}

function columns(rows: string[][]): string {
  const width = Math.min(
    30,
    rows.reduce((widest, [first = '']) => Math.max(widest, first.length), 0),
  )
  return rows.map(([first = '', ...rest]) => [first.padEnd(width), ...rest].join('  ')).join('\n')
}

function aboutTheAgent({ commands, llm, tools }: Needs, session: SessionController): SlashCommand[] {
  return [
    {
      name: 'help',
      description: 'list the commands',
      run: () => ({ text: columns(commands.list().map(({ name, description }) => [`/${name}`, description])) }),
    },
    {
      name: 'model',
      description: 'show the model, or change it: /model PROVIDER/NAME',
      run(model, { agent }) {
        if (model === '') return { text: `The model is ${agent.model}. The providers are ${llm.providers.join(', ')}.` }
        if (!/^[^/\s]+\/\S+$/.test(model))
          throw new DshError('usage', 'Expected PROVIDER/NAME, such as deepseek/deepseek-flash.')
        llm.adapter(model)
        session.setModel(model)
        return { text: `The model is now ${model}.` }
      },
    },
    {
      name: 'mode',
      description: `show the mode, or change it: ${modes.join(', ')}`,
      run(name, { agent }) {
        const mode = modes.find((known) => known === (name || agent.mode))
        if (!mode) throw new DshError('usage', `Unknown mode ${name}. The modes are ${modes.join(', ')}.`)
        if (name !== '') session.setMode(mode)
        return { text: `The mode is ${name && 'now '}${mode}.` }
      },
    },
    {
      name: 'tools',
      description: 'list the tools, or those whose name holds a text',
      async run(text, { agent, signal }) {
        await tools.refresh(agent, signal)
        const found = tools.list(agent).filter((tool) => !tool.modelOnly && fullName(tool).includes(text))
        const more = found.length > 200 ? `\n… and ${found.length - 200} more` : ''
        return {
          text:
            columns(found.slice(0, 200).map((tool) => [fullName(tool), brief(tool.description, 56)])) + more ||
            'No tools.',
        }
      },
    },
  ]
}

function audit(ctx: Needs): SlashCommand {
  return {
    name: 'audit',
    description: 'show the programs and their calls; /audit N shows one call in full',
    async run(args, { agent: { session }, signal }) {
      // The listing names the flags of `dsh audit`, so they work here too.
      const all = args === '--all'
      const step = args.replace(/^--step\s+/, '')
      const events = session.read()
      const tree = new CallTree(events)
      const whole = auditOf(session.header.id, tree.roots)
      const paint = (text: string): string => plain(text)
      if (step === '' || all) {
        const { changes, gaps } = collectEffects(events, ctx.sessions, tree)
        return { text: auditText(whole, netChanges(changes), { paint, all, gaps }) }
      }
      const steps = stepsOf(whole)
      const call = steps[Number(step) - 1]
      const programs = ctx.get('programs')
      if (!call) throw new DshError('usage', `There is no step ${step}: the session has ${steps.length}.`)
      const scope = programs && (await inspectCall(programs, tree, call.id, signal))
      return { text: stepLines({ call, total: steps.length, ...scope }, paint).join('\n') }
    },
  }
}

function aboutTheSession(ctx: Needs, session: SessionController): SlashCommand[] {
  const { sessions, environment } = ctx
  return [
    {
      name: 'undo',
      description: "revert the last turn's file changes; /undo --force overwrites later ones",
      run: async (args) => ({ text: describeUndo(await session.undo({ force: args === '--force' })) }),
    },
    {
      name: 'redo',
      description: 'take the last undo back; /redo --force overwrites later changes',
      run: async (args) => ({ text: describeRedo(await session.redo({ force: args === '--force' })) }),
    },
    {
      name: 'continue',
      description: 'go on with a turn or program that did not finish',
      run() {
        if (!session.status().unfinished) return { text: 'There is nothing unfinished.' }
        session.resumeInBackground()
        return {}
      },
    },
    {
      name: 'discard',
      description: 'give up a turn or program that was cut off, without running more of it',
      async run() {
        const { effects, unsent } = await session.discard()
        const lines = [effects ? `Discarded. ${effects}` : 'Nothing was cut off.']
        return { text: [...lines, ...unsent.map(({ text }) => `Not sent: ${text}`)].join('\n') }
      },
    },
    {
      name: 'compact',
      description: 'summarise the conversation, to make room',
      idle: true,
      run: async (_, { agent, signal }) =>
        (await ctx.get('compaction')?.compact(agent, signal)) ? {} : { text: 'There is too little to summarise.' },
    },
    {
      name: 'fork',
      description: 'go on in a copy of this session; /fork N keeps turns up to N',
      run(turn) {
        const open = session.fork(turn === '' ? undefined : Number(turn))
        return { open, text: `This is ${open}, a fork of ${session.id}.` }
      },
    },
    {
      name: 'resume',
      description: "list this workspace's sessions, or go to one: /resume ID",
      idle: true,
      run(prefix) {
        if (prefix !== '') return { open: sessions.resolve(prefix) }
        const own = sessions
          .list()
          .filter(({ header }) => belongsTo(header, environment) && !header.parent && !header.dryRun)
        const rows = own.slice(0, 15).flatMap((entry) => summariseSession(sessions, entry) ?? [])
        return {
          text:
            columns(rows.map(({ id, updatedAt, title }) => [id, age(updatedAt).padEnd(11), brief(title, 50)])) ||
            'No sessions yet.',
        }
      },
    },
  ]
}
