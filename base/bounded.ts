// Reading from sources that may never end.

/** The first `maxBytes` of a source. If it has more, it is closed and `whole` is false. */
export async function readAtMost(
  source: AsyncIterable<Uint8Array> | Iterable<Uint8Array> | null,
  maxBytes: number,
): Promise<{ bytes: Buffer; whole: boolean }> {
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of source ?? []) {
    chunks.push(chunk)
    size += chunk.length
    if (size > maxBytes) break
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, maxBytes)), whole: size <= maxBytes }
}

/** Fails a stream with the error of `tooLarge` once more than `maxBytes` have passed. */
export function limitBytes(maxBytes: number, tooLarge: () => Error): TransformStream<Uint8Array, Uint8Array> {
  let size = 0
  return new TransformStream({
    transform(bytes, stream) {
      size += bytes.length
      if (size > maxBytes) throw tooLarge()
      stream.enqueue(bytes)
    },
  })
}

/** An unfinished event that is longer than this is held back, because parsers scan all of it again for each chunk. */
const holdBytes = 65_536

/** The same for each event of a server-sent stream, however many events there are. */
export function limitEventBytes(maxBytes: number, tooLarge: () => Error): TransformStream<Uint8Array, Uint8Array> {
  const held: Uint8Array[] = []
  let unfinishedBytes = 0
  let tail = ''
  return new TransformStream({
    transform(bytes, stream) {
      const text = tail + Buffer.from(bytes).toString('latin1')
      tail = text.slice(-2)
      const blankLine = Math.max(...['\n\n', '\n\r\n', '\r\r'].map((mark) => text.lastIndexOf(mark)))
      unfinishedBytes = blankLine < 0 ? unfinishedBytes + bytes.length : text.length - blankLine
      if (unfinishedBytes > maxBytes) throw tooLarge()
      held.push(bytes)
      if (blankLine >= 0 || unfinishedBytes <= holdBytes) stream.enqueue(Buffer.concat(held.splice(0)))
    },
    flush(stream) {
      if (held.length > 0) stream.enqueue(Buffer.concat(held))
    },
  })
}
