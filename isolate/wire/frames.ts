/** A frame is its length in bytes, then that much UTF-8. */
export const headerBytes = 4

export function encodeFrame(text: string): Buffer {
  const length = Buffer.byteLength(text)
  const frame = Buffer.allocUnsafe(headerBytes + length)
  frame.writeUInt32LE(length)
  frame.write(text, headerBytes)
  return frame
}

/** Reassembles frames from the chunks of a stream. It keeps the chunks, so they must not be reused. */
export class FrameReader {
  readonly #maxBytes: number
  #chunks: Buffer[] = []
  #bytes = 0
  #needed = headerBytes

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes
  }

  /** The frames that this chunk completes. Throws as soon as one is announced that is too large. */
  push(chunk: Buffer): string[] {
    this.#chunks.push(chunk)
    this.#bytes += chunk.length
    if (this.#bytes < this.#needed) return []
    const buffer = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks)
    const frames: string[] = []
    let start = 0
    for (;;) {
      const left = buffer.length - start
      this.#needed = headerBytes + (left < headerBytes ? 0 : buffer.readUInt32LE(start))
      if (this.#needed > this.#maxBytes) throw new RangeError(`a message of ${this.#needed} bytes`)
      if (left < this.#needed) break
      frames.push(buffer.toString('utf8', start + headerBytes, start + this.#needed))
      start += this.#needed
    }
    this.#bytes = buffer.length - start
    this.#chunks = this.#bytes > 0 ? [buffer.subarray(start)] : []
    return frames
  }
}
