import { z } from 'zod'
import { expandHome } from '../../base/paths.ts'
import { type Context, DshError, definePlugin } from '../../kernel/index.ts'
import { openRemote } from '../remote/index.ts'
import { type E2bAddress, parseE2bAddress } from './address.ts'
import { loadClient } from './client.ts'
import { deleteAbandoned } from './deletion.ts'
import { createSandbox, resumeSandbox } from './lease.ts'
import { beforeFatalSignal } from './signals.ts'
import { E2bTransport } from './transport.ts'

/** The home of the user that E2B's templates have unless they name another. */
const usualHome = '/home/user'

export default definePlugin({
  name: 'e2b-subprocess',
  inject: ['environment', 'secrets'],
  config: z.strictObject({
    /** How long the sandbox runs on once dsh stops extending its time. The smallest plan allows an hour. */
    timeoutSeconds: z.int().min(2).max(3600).default(60),
    /** How many commands, jobs, terminals, language servers and searches may run at once. */
    maxCommands: z.int().min(1).default(32),
  }),
  async apply(ctx, { timeoutSeconds, maxCommands }) {
    const { environment, secrets } = ctx
    const { remote, remoteId } = environment
    if (!remote) throw new DshError('config-invalid', 'e2b-subprocess needs an address. Pass --remote e2b://base/~.')
    const address = parseE2bAddress(remote)
    if (environment.inspectOnly) return provideWithoutSandbox(ctx, address)

    const host = { environment, secrets, warn: (message: string) => ctx.emit('warning', message) }
    const client = await loadClient(host)
    const terms = { host, client, timeoutMs: timeoutSeconds * 1000 }
    const starting = remoteId ? resumeSandbox(terms, remoteId) : createSandbox(terms, address.template)
    ctx.effect(() => beforeFatalSignal(async () => (await starting).release()))
    const lease = await starting
    ctx.effect(() => () => lease.release())
    environment.remoteId = lease.sandbox.sandboxId
    if (!environment.dryRun) ctx.on('session/event', () => lease.keep())
    await deleteAbandoned(host)
    ctx.provide('e2b', await openRemote(ctx, new E2bTransport(address, client, lease), maxCommands))
  },
})

/** Lets the plugins that need a workspace load, so that their tools can be listed. They find no file, and can do nothing. */
function provideWithoutSandbox(ctx: Context, { url, path }: E2bAddress): void {
  const refusal = (): DshError => new DshError('usage', `No sandbox runs for ${url} until a session is started there.`)
  const refuse = (): Promise<never> => Promise.reject(refusal())
  const places = { root: expandHome(path, usualHome), home: usualHome, scratch: '/tmp' }
  const request = (operation: string): Promise<never> =>
    operation === 'stat' ? Promise.reject(new DshError('ENOENT', refusal().message)) : refuse()
  ctx.provide('e2b', { places, request, lostError: refusal })
  ctx.provide('subprocess', { spawn: refuse })
}
