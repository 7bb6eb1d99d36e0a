export const maxMessageMb = 64
const maxHeaderChars = 65_536

/**
 * Follows the framing of a language server's output, whose reader would buffer a message of any size. The function
 * takes each chunk, and gives false once a header or the message that it announces is too long.
 */
export function followFrames(): (chunk: Buffer) => boolean {
  let header = ''
  let bodyBytesLeft = 0
  return (chunk) => {
    let at = 0
    while (at + bodyBytesLeft < chunk.length) {
      at += bodyBytesLeft
      const lineEnd = chunk.indexOf('\n', at) + 1 || chunk.length
      header += chunk.toString('latin1', at, lineEnd)
      at = lineEnd
      bodyBytesLeft = 0
      if (header.length > maxHeaderChars) return false
      if (!header.endsWith('\r\n\r\n')) continue
      bodyBytesLeft = Number(/content-length:\s*(\d+)/i.exec(header)?.[1] ?? 0)
      header = ''
      if (bodyBytesLeft > maxMessageMb * 2 ** 20) return false
    }
    bodyBytesLeft -= chunk.length - at
    return true
  }
}
