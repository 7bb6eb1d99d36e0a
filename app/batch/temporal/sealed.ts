// A result and its diff quote a workspace's files, which must not be readable in Temporal's history. So a worker
// encrypts them to a key that the client has made for this one run, and that never leaves the client's memory.
import { readFile } from 'node:fs/promises'
import { gunzipSync, gzipSync } from 'node:zlib'
import { CompactEncrypt, compactDecrypt, exportJWK, generateKeyPair, importJWK, type JWK } from 'jose'
import { z } from 'zod'
import { DshError } from '../../../kernel/index.ts'
import { readResult, resultSchema, taskFile } from '../results.ts'
import { keySchema } from '../task.ts'
import type { Piece, PieceRequest } from './messages.ts'

const algorithm = 'ECDH-ES'
const pieceBytes = 350_000
const maxResultMb = 256
const contentSchema = z.object({ result: resultSchema, diff: z.string().optional() })

type Content = z.infer<typeof contentSchema>

/** On the worker. */
export async function sealPiece(home: string, host: string, request: PieceRequest): Promise<Piece> {
  const key = keySchema.parse(request.key)
  const result = readResult(home, key)
  if (!result) throw new DshError('usage', `There is no result for ${key} here.`)
  const diff = result.session && (await readFile(taskFile(home, key, 'diff'), 'utf8'))
  const whole = gzipSync(JSON.stringify({ result: { ...result, host }, diff }))
  const end = (request.index + 1) * pieceBytes
  const sealed = await new CompactEncrypt(whole.subarray(end - pieceBytes, end))
    .setProtectedHeader({ alg: algorithm, enc: 'A256GCM' })
    .encrypt(await importJWK(request.publicKey as JWK, algorithm))
  return { sealed, isLast: end >= whole.length }
}

/** On the client. Gives a function that fetches the pieces of a result and puts them together. */
export async function unsealer(): Promise<
  (key: string, fetch: (request: PieceRequest) => Promise<Piece>) => Promise<Content>
> {
  const pair = await generateKeyPair(algorithm)
  const publicKey = await exportJWK(pair.publicKey)
  return async (key, fetch) => {
    const pieces: Uint8Array[] = []
    for (let isLast = false; !isLast; ) {
      const piece = await fetch({ key, index: pieces.length, publicKey })
      pieces.push((await compactDecrypt(piece.sealed, pair.privateKey)).plaintext)
      isLast = piece.isLast
    }
    const json = gunzipSync(Buffer.concat(pieces), { maxOutputLength: maxResultMb * 2 ** 20 })
    return contentSchema.parse(JSON.parse(json.toString()))
  }
}
