import { homedir } from 'node:os'
import { readAttachment, withAttachments } from '../../session/attachments.ts'
import { logIn } from './login.ts'
import type { Screen } from './screen.ts'

/** The commands that only the terminal has. Each gives way to a user's own command of its name. */
export function registerTerminalCommands(screen: Screen): void {
  const { harness } = screen.session
  const commands = harness.service('commands')
  // For completion. A failure happens again when a command is typed, and is reported then.
  harness.ctx.parallel('commands/refresh', screen.session.agent).catch(() => {})
  commands.register(harness.ctx, {
    name: 'login',
    description: 'choose a provider, enter its key and pick a model',
    fallback: true,
    run: () => logIn(screen).then(() => ({})),
  })
  commands.register(harness.ctx, {
    name: 'attach',
    description: 'add a file or an image to the next message; alone, remove them',
    fallback: true,
    async run(typed) {
      const { attachments } = screen
      if (typed === '') return { text: attachments.splice(0).length > 0 ? 'Removed.' : 'Expected /attach FILE.' }
      const file = await readAttachment(pathOf(typed))
      // A file that cannot be sent is refused now, before a message is written for it.
      withAttachments('', [...attachments, file])
      attachments.push(file)
      return {}
    },
  })
}

/** A path as `@` completes it, or as a terminal writes a file that is dropped on it. */
function pathOf(typed: string): string {
  const path = typed.replace(/^@/, '')
  const quoted = /^(["'])(.*)\1$/.exec(path)?.[2]
  return (quoted ?? path.replaceAll('\\ ', ' ')).replace(/^~(?=\/)/, homedir)
}
