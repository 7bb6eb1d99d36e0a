// Blocking I/O with the host. Touching process.stdin or process.stdout would make these descriptors non-blocking.
import { readSync, writeSync } from 'node:fs'
import { encodeFrame, headerBytes } from '../wire/frames.ts'

const inbox = Buffer.allocUnsafe(1 << 16)

export function send(text: string): void {
  const frame = encodeFrame(text)
  for (let sent = 0; sent < frame.length; ) sent += writeSync(1, frame, sent)
}

/** The host sends one frame and then waits for the runner, so a read never runs into the next frame. */
export function receive(): string {
  const filled = fill(inbox, 0, headerBytes)
  const size = headerBytes + inbox.readUInt32LE(0)
  const frame = size > inbox.length ? Buffer.allocUnsafe(size).fill(inbox, 0, filled) : inbox
  fill(frame, filled, size)
  return frame.toString('utf8', headerBytes, size)
}

function fill(buffer: Buffer, from: number, atLeast: number): number {
  let filled = from
  while (filled < atLeast) {
    const count = readSync(0, buffer, filled, buffer.length - filled, null)
    if (count === 0) process.exit(0)
    filled += count
  }
  return filled
}
