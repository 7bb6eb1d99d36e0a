import type { Context } from 'hono'
import type { ZodType } from 'zod'
import { parseWith } from '../../base/user-files.ts'
import type { Routes } from './api.ts'

export type Handlers = {
  [Route in keyof Routes]: (id: string, request: Context['req']) => Routes[Route][1] | Promise<Routes[Route][1]>
}

export async function body<Value>(request: Context['req'], schema: ZodType<Value>): Promise<Value> {
  return parseWith(schema, await request.json().catch(() => undefined), 'The JSON body')
}
