import { DshError } from '../../kernel/index.ts'
import { parsePath } from '../remote/path.ts'

export interface Address {
  /** The same for every spelling of one address. */
  url: string
  host: string
  /** What names the machine on the command line of ssh. */
  destination: string[]
  /** Absolute, or under `~`. */
  path: string
}

/** No name may begin with a dash, which ssh would take for an option. */
const shape = /^(ssh:\/\/(?:(\w[\w.@-]*)@)?(\w[\w.-]*|\[[\da-f:.]+\])(?::(\d{1,5}))?)(\/\P{Cc}*)$/iu

export function parseAddress(given: string): Address {
  const [, origin, user, host, port, rest = ''] = shape.exec(given) ?? []
  if (!host || (port && (Number(port) < 1 || Number(port) > 65_535))) {
    throw new DshError(
      'usage',
      `--remote takes ssh://[user@]host[:port]/path, where neither user nor host begins with "-", or e2b://TEMPLATE/path. It got ${JSON.stringify(given)}.`,
    )
  }
  const { spelling, path } = parsePath(rest)
  return {
    url: origin + spelling,
    host,
    destination: [...(user ? ['-l', user] : []), ...(port ? ['-p', port] : []), '--', host.replace(/^\[|\]$/g, '')],
    path,
  }
}
