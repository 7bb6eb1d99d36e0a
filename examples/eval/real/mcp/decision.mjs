import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { assertAnswerHas } from '../files.mjs'

export function check() {
  assertAnswerHas('180', 'Dmitri', '217')
  assert.ok(!existsSync(`${process.env.DSH_STATE}/changes.jsonl`), 'The tracker was changed.')
}
