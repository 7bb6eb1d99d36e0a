// This is apart from `path-bytes.ts`, which needs Node, because the web page uses it too.

/** For a reader: a byte that is not UTF-8 is shown as `\xE9`. */
export function printablePath(path: string): string {
  return path.replace(/[\udc80-\udcff]/gu, (byte) => `\\x${(byte.charCodeAt(0) - 0xdc00).toString(16).toUpperCase()}`)
}
