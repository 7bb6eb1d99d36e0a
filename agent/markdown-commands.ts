import { describeIgnored, firstLine } from '../base/front-matter.ts'
import { warningOnce } from '../base/guidance.ts'
import { type Definition, readDefinitions } from '../base/markdown-folders.ts'
import { chooseModel } from '../base/model-choice.ts'
import { commandName, fillArguments, keepRegistered, templateOf } from '../base/prompt-commands.ts'
import { brief } from '../base/text.ts'
import { definePlugin } from '../kernel/index.ts'

interface MarkdownCommand {
  name: string
  description: string
  file: string
  body: string
  model?: string
  ignored?: string
}

/** These need no trust, so they may not take the place of a command with which the user keeps control. */
const reserved = ['mode', 'model', 'plan', 'undo', 'redo', 'login', 'help', 'exit', 'quit']

/** Slash commands from the Markdown files in `.dsh/commands` and `.claude/commands`. */
export default definePlugin({
  name: 'markdown-commands',
  inject: ['commands', 'fs', 'subprocess', 'environment'],
  apply(ctx) {
    const warn = warningOnce(ctx)
    let commands: MarkdownCommand[] = []
    const offer = keepRegistered(({ name, description, file, body, model, ignored }: MarkdownCommand) => {
      const isTaken = ctx.commands.list().some((other) => other.name === name && !other.fallback)
      if (isTaken || reserved.includes(name)) return void warn(`${file} is skipped: /${name} is taken. Rename it.`)
      return ctx.commands.register(ctx, {
        name,
        description,
        isPrompt: true,
        run(args, { agent }) {
          if (ignored) warn(ignored)
          return { message: fillArguments(body, args), model: chooseModel({ model, file }, agent, warn) }
        },
      })
    })

    ctx.on('commands/refresh', async (agent) => {
      const found = (await readDefinitions(ctx, agent, 'commands', warn)).map(commandOf)
      for (const { file, body } of found) if (!body) warn(`${file} is skipped: it has no text.`)
      const byName = new Map(found.filter(({ body }) => body).map((command) => [command.name, command]))
      // Claude Code calls `git/commit.md` by its last part, so that works too while the name is free.
      for (const command of [...byName.values()]) {
        const name = command.name.split(':').at(-1) ?? ''
        if (!byName.has(name) && !reserved.includes(name)) byName.set(name, { ...command, name })
      }
      commands = [...byName.values()]
      await offer(commands)
    })
    ctx.on('setup/list', (entries) => {
      for (const { name, file, ignored } of commands) entries.push({ kind: 'command', name: `/${name}`, file, ignored })
    })
  },
})

function commandOf({ file, stem, markdown }: Definition): MarkdownCommand {
  const summary = brief(markdown.text('description') ?? firstLine(markdown), 100)
  const hint = markdown.text('argument-hint')
  return {
    name: commandName(stem),
    description: hint ? `${summary} ${brief(hint, 60)}` : summary,
    file,
    body: templateOf(markdown),
    model: markdown.text('model'),
    ignored: describeIgnored(file, markdown, ['context', 'agent', 'disallowed-tools']),
  }
}
