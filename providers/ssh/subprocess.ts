import { z } from 'zod'
import { DshError, definePlugin } from '../../kernel/index.ts'
import { parseAddress } from './address.ts'
import { RemoteCommands } from './commands.ts'
import { Connection } from './connection.ts'

export default definePlugin({
  name: 'ssh-subprocess',
  inject: ['environment', 'secrets'],
  config: z.strictObject({
    /** More arguments for ssh. */
    args: z.array(z.string()).default([]),
    /** sshd's MaxSessions, one of which serves the files. */
    maxSessions: z.int().min(2).default(10),
  }),
  async apply(ctx, { args, maxSessions }) {
    const { remote, variables } = ctx.environment
    if (!remote) throw new DshError('config-invalid', 'ssh-subprocess needs an address. Pass --remote ssh://host/path.')
    const connection = new Connection(parseAddress(remote), ctx.secrets.scrub(variables))
    const commands = new RemoteCommands(connection, maxSessions - 1)
    ctx.effect(() => () => commands.killAll().finally(() => connection.close()))
    await connection.open(args)
    ctx.provide('ssh', connection)
    ctx.provide('subprocess', { spawn: (command) => commands.spawn(command) })
  },
})
