import { z } from 'zod'

interface HostPattern {
  /** `*` for any host, and `*.domain` for those below a domain. */
  name: string
  port?: number
}

function parse(text: string): HostPattern | undefined {
  const [, star = '', host, port] = /^(\*\.)?(\*|[\p{L}\p{N}_.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/iu.exec(text) ?? []
  if (!host || (host !== '*' && !URL.canParse(`http://${host}`))) return undefined
  const name = host === '*' ? host : star + new URL(`http://${host}`).hostname.replace(/\.+$/, '')
  return { name, port: port ? Number(port) : undefined }
}

export const hostPattern = z
  .string()
  .refine((text) => parse(text) !== undefined, 'expected a host such as example.com, *.example.com or example.com:8080')

/** Whether `pattern` covers all that `host` stands for. A pattern with no port covers every port. */
export function coversHost(pattern: string, host: string): boolean {
  const wide = parse(pattern)
  const narrow = parse(host)
  if (!wide || !narrow || (wide.port !== undefined && wide.port !== narrow.port)) return false
  return wide.name.startsWith('*') ? narrow.name.endsWith(wide.name.slice(1)) : wide.name === narrow.name
}
