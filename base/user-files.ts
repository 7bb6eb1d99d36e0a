import { existsSync, readFileSync } from 'node:fs'
import type { ZodType } from 'zod'
import { DshError, messageOf } from '../kernel/index.ts'
import { writePrivate } from './atomic-write.ts'
import { throwImportFailure } from './install.ts'
import { describeIssues, zodKeysAt } from './issues.ts'

/** A UTF-8 file that a person wrote, without its byte-order mark, and with LF line endings. */
export function readUserText(file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)).replace(/\r\n?/g, '\n')
  } catch (error) {
    throw new DshError('config-invalid', `Cannot read ${file}: ${messageOf(error)}`)
  }
}

export function parseWith<Value>(schema: ZodType<Value>, value: unknown, origin: string): Value {
  const result = schema.safeParse(value)
  if (result.success) return result.data
  throw new DshError(
    'config-invalid',
    `${origin}: ${describeIssues(result.error.issues, (path) => zodKeysAt(schema, path))}`,
  )
}

/** Undefined if there is no such file. */
export function readJsonFile<Value>(file: string, schema: ZodType<Value>): Value | undefined {
  if (!existsSync(file)) return undefined
  const text = readUserText(file)
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch (error) {
    throw new DshError('config-invalid', `${file} is not valid JSON: ${messageOf(error)}`)
  }
  return parseWith(schema, value, file)
}

/** An empty file gives an empty object. */
export async function readYamlFile(file: string): Promise<unknown> {
  const text = readUserText(file)
  const { parse } = await import('yaml').catch(throwImportFailure)
  try {
    return parse(text) ?? {}
  } catch (error) {
    throw new DshError(
      'config-invalid',
      `${file} is not valid YAML: ${messageOf(error).split('\n')[0]?.replace(/:$/, '.')}`,
    )
  }
}

export function writeJsonFile(file: string, value: unknown): void {
  writePrivate(file, `${JSON.stringify(value, null, 2)}\n`)
}
