// Turns bytes into text and back, in the encoding that the caller names. Nothing is guessed.
import { isUtf8 } from 'node:buffer'
import { DshError } from '../../kernel/index.ts'

export interface Encoding {
  /** Throws unless encoding the text again gives the same bytes. The text includes any byte-order mark. */
  decode(bytes: Buffer, path: string): string
  /** Throws if the encoding cannot store a character. */
  encode(text: string, path: string): Buffer
}

const utf8: Encoding = {
  decode(bytes, path) {
    if (isUtf8(bytes)) return bytes.toString()
    throw new DshError(
      'not-utf8',
      `${path} is not UTF-8 text, and was left as it is. If it is text, name its encoding, as in encoding: "latin1" or "utf-16le".`,
    )
  },
  encode(text, path) {
    if (text.isWellFormed()) return Buffer.from(text)
    throw new DshError('not-utf8', `The new text of ${path} holds half a character, which UTF-8 cannot store.`)
  },
}

export async function encodingNamed(name: string | undefined): Promise<Encoding> {
  if (name === undefined || /^utf-?8$/i.test(name)) return utf8
  const { default: iconv } = await import('iconv-lite')
  const unknown = `There is no encoding "${name}". Examples: latin1, windows-1252, utf-16le, shift_jis, gbk.`
  if (!iconv.encodingExists(name)) throw new DshError('encoding-unknown', unknown)
  const decode = (bytes: Buffer): string => iconv.decode(bytes, name, { stripBOM: false })
  const encode = (text: string): Buffer => iconv.encode(text, name, { addBOM: false })
  // The library puts a substitute in the place of what it cannot convert. Converting back shows that.
  return {
    decode(bytes, path) {
      const text = decode(bytes)
      if (encode(text).equals(bytes)) return text
      throw new DshError('encoding-mismatch', `${path} is not ${name} text, and was left as it is.`)
    },
    encode(text, path) {
      const bytes = encode(text)
      if (decode(bytes) === text) return bytes
      const lost = [...new Set(text)].find((character) => decode(encode(character)) !== character)
      const what = lost === undefined ? 'the new text' : JSON.stringify(lost)
      throw new DshError('encoding-mismatch', `${name} cannot store ${what}, so ${path} was left as it is.`)
    },
  }
}
