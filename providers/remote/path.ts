import { unescape as decode } from 'node:querystring'

/** The path of an address: as the address is to spell it, and as the remote knows it, absolute or under `~`. */
export function parsePath(given: string): { spelling: string; path: string } {
  const spelling = given.replace(/(?<=.)\/+$/, '')
  return { spelling, path: decode(spelling).replace(/^\/~(?=\/|$)/, '~') }
}
