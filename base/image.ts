import { imageSize } from 'image-size'
import { DshError } from '../kernel/index.ts'
import type { Image } from '../seams/llm.ts'

// A picture that a provider refuses would fail every later request, so the limits are those of the strictest.

/** 5 MB once it is base64. */
export const maxImageBytes = 3.75 * 2 ** 20
/** In one message. */
export const maxImages = 10
const maxPixels = 8000

const signatures = {
  'image/png': /^89504e470d0a1a0a.{8}49484452.{16}/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
}

export function assertImageSize(name: string, size: number): void {
  if (size <= maxImageBytes) return
  throw new DshError('file-too-large', `${name} has ${size} bytes, and the limit for an image is 3.75 MB. Shrink it.`)
}

/** Nothing unless the bytes are a PNG, JPEG, GIF or WebP image. Throws if it is past a limit. */
export function imageOf(name: string, bytes: Buffer): Image | undefined {
  const start = bytes.toString('hex', 0, 24)
  const mediaType = Object.entries(signatures).find(([, signature]) => signature.test(start))?.[0]
  if (!mediaType) return undefined
  assertImageSize(name, bytes.length)
  // A screenshot of a whole web page can be small in bytes and still too tall.
  const side = longestSide(bytes)
  if (side > maxPixels)
    throw new DshError('file-too-large', `${name} is ${side} pixels long, and the limit is ${maxPixels}. Crop it.`)
  return { mediaType, base64: bytes.toString('base64') }
}

/** In pixels. A header that states no size gives 0, and leaves only the limit on bytes. */
function longestSide(bytes: Buffer): number {
  try {
    const { width, height } = imageSize(bytes)
    return Math.max(width, height)
  } catch {
    return 0
  }
}
