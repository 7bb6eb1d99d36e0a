import { z } from 'zod'
import { DshError, definePlugin } from '../../kernel/index.ts'
import { openRemote } from '../remote/index.ts'
import { parseAddress } from './address.ts'
import { SshTransport } from './transport.ts'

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
    const transport = new SshTransport(parseAddress(remote), args, ctx.secrets.scrub(variables))
    ctx.effect(() => () => transport.close())
    ctx.provide('ssh', await openRemote(ctx, transport, maxSessions - 1))
  },
})
