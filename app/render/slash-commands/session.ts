import { belongsTo } from '../../../base/sessions.ts'
import { brief } from '../../../base/text.ts'
import { DshError } from '../../../kernel/index.ts'
import type { SlashCommand } from '../../../seams/commands.ts'
import type { SessionController } from '../../../session/controller.ts'
import { describeRedo, describeUndo } from '../../../session/undo.ts'
import { age, summariseSession } from '../../../session/views/summary.ts'
import { columns, type Needs } from './shared.ts'

export function aboutTheSession(ctx: Needs, session: SessionController): SlashCommand[] {
  return commandsOf(ctx, session).map(refusingText)
}

/** The commands that change the session or its files, with all that may follow each. */
const acceptedArguments: Record<string, string[]> = {
  ...Object.fromEntries(['new', 'clear', 'exit', 'quit', 'continue', 'discard'].map((name) => [name, ['']])),
  undo: ['', '--force'],
  redo: ['', '--force'],
}

/** "/clear the cache folder" is a sentence, and must not start a new session. */
function refusingText(command: SlashCommand): SlashCommand {
  const { name } = command
  return {
    ...command,
    run(args, context) {
      if (acceptedArguments[name]?.includes(args) ?? true) return command.run(args, context)
      throw new DshError(
        'usage',
        `/${name} takes no text, so nothing was done. To send a message, leave out the slash.`,
      )
    },
  }
}

function commandsOf(ctx: Needs, session: SessionController): SlashCommand[] {
  const { sessions, environment } = ctx
  return [
    ...['new', 'clear'].map(
      (name): SlashCommand => ({
        name,
        description: 'start a new session',
        idle: true,
        run: () => ({ action: 'new' }),
      }),
    ),
    ...['exit', 'quit'].map((name): SlashCommand => ({ name, description: 'leave', run: () => ({ action: 'exit' }) })),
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
        if (!/^\d*$/.test(turn)) throw new DshError('usage', 'Expected /fork, or /fork N with the number of a turn.')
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
        const rows = own.slice(0, 200).flatMap((entry) => summariseSession(sessions, entry) ?? [])
        const choices = rows.map(({ id, updatedAt, title }) => ({
          label: title,
          detail: `${id} · ${age(updatedAt)}`,
          command: `/resume ${id}`,
        }))
        return {
          choices: choices.length > 0 ? choices : undefined,
          text:
            columns(
              rows.slice(0, 15).map(({ id, updatedAt, title }) => [id, age(updatedAt).padEnd(11), brief(title, 50)]),
            ) || 'No sessions yet.',
        }
      },
    },
  ]
}
