// Gives each session one loopback (loopback.ts) with a proxy on it (proxy.ts). Both start with its first command.
import { DshError, type Injected, messageOf } from '../../../kernel/index.ts'
import type { Session } from '../../../seams/session.ts'
import type { Confinement, NetworkLink, Sandbox } from '../../../seams/subprocess.ts'
import { exposePort, type Loopback, openLoopback } from './loopback.ts'
import type { HostProxy } from './proxy.ts'

type Network = { loopback: Loopback; proxy: HostProxy } | { problem: string }

/** Puts the commands that `sandbox` confines on their session's loopback. */
export function withSessionNetworks(ctx: Injected<'environment'>, sandbox: Sandbox): Sandbox {
  if (process.platform !== 'linux') return sandbox
  const networks = new Map<Session, Promise<Network>>()
  const { variables } = ctx.environment

  async function open(session: Session): Promise<Network> {
    try {
      const [loopback, { HostProxy }] = await Promise.all([openLoopback(variables.PATH), import('./proxy.ts')])
      const proxy = new HostProxy(loopback.listener, variables)
      // If something kills the holder, the next command starts another.
      void loopback.ended.then(() => {
        networks.delete(session)
        loopback.listener.close()
        proxy.close()
      })
      return { loopback, proxy }
    } catch (error) {
      return {
        problem: `Each command has its own loopback, and only escalate.network reaches a host, because nsenter (from util-linux) does not work here: ${messageOf(error).trim()}`,
      }
    }
  }

  async function close(session: Session): Promise<void> {
    const network = await networks.get(session)
    if (network && 'loopback' in network) await network.loopback.close()
    networks.delete(session)
  }

  ctx.on('agent/closing', (agent) => close(agent.session))
  ctx.effect(() => async () => void (await Promise.all([...networks.keys()].map(close))))

  async function confine(
    command: Parameters<Sandbox['confine']>[0],
    confinement: Confinement,
    link: NetworkLink,
  ): ReturnType<Sandbox['confine']> {
    const opening = networks.get(link.session) ?? open(link.session)
    networks.set(link.session, opening)
    const network = await opening
    if ('problem' in network) {
      if (link.expose) throw new DshError('expose-failed', `No port can be exposed. ${network.problem}`)
      link.warn(network.problem)
      return sandbox.confine(command, confinement)
    }
    const unexpose = link.expose ? await exposePort(network.loopback, link.expose, variables.PATH) : undefined
    const client = network.proxy.admit(link.route)
    const disconnect = (): void => {
      client.release()
      unexpose?.()
    }
    try {
      // The network that the sandbox keeps is the one that it is started in, which is the session's.
      const confined = await sandbox.confine(command, { ...confinement, network: true })
      const argv = [...network.loopback.enter, ...confined.command.argv]
      const env = { ...confined.command.env, ...proxyVariables(client.url) }
      const release = (): unknown => {
        disconnect()
        return confined.release()
      }
      return { ...confined, command: { ...confined.command, argv, env }, release }
    } catch (error) {
      disconnect()
      throw error
    }
  }

  return {
    ...sandbox,
    confine: (command, confinement) =>
      confinement.link && !confinement.network
        ? confine(command, confinement, confinement.link)
        : sandbox.confine(command, confinement),
  }
}

function proxyVariables(url: string): Record<string, string> {
  const inBothCases = (names: string[], value: string): [string, string][] =>
    names.flatMap((name) => [name, name.toUpperCase()]).map((name) => [name, value])
  const proxies = ['http_proxy', 'https_proxy', 'all_proxy', 'npm_config_proxy', 'npm_config_https_proxy']
  return {
    ...Object.fromEntries(inBothCases(proxies, url)),
    ...Object.fromEntries(inBothCases(['no_proxy', 'npm_config_noproxy'], 'localhost,127.0.0.1,::1,0.0.0.0')),
    CARGO_HTTP_PROXY: url,
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
    NODE_USE_ENV_PROXY: '1',
    // Otherwise `npm test` would make the user answer for a host.
    npm_config_update_notifier: 'false',
  }
}
