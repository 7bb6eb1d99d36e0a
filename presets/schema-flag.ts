import { z } from 'zod'
import { readJsonFile } from '../base/user-files.ts'
import { DshError } from '../kernel/index.ts'
import { schemaFault } from '../tools/core/json-schema.ts'
import type { Layer } from './layers.ts'

/** The row that `--schema FILE` adds. A schema that cannot be used is refused before any request is paid for. */
export async function schemaLayer(file: string): Promise<Layer> {
  const schema = readJsonFile(file, z.record(z.string(), z.json()))
  if (!schema) throw new DshError('usage', `--schema names ${file}, which does not exist.`)
  const fault = await schemaFault(schema)
  if (fault) throw new DshError('usage', `${file} is not a JSON Schema: ${fault}`)
  return { name: 'flags', patch: { 'structured-output': { use: 'structured-output', config: { schema } } } }
}
