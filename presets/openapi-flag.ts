import { resolve } from 'node:path'
import { expandHome } from '../base/paths.ts'
import { DshError } from '../kernel/index.ts'
import { isUrl } from '../tools/openapi/config.ts'

/** A URL as it is, or a file's absolute path. */
export function anchorDocument(document: string, folder = '.'): string {
  return isUrl(document) ? document : resolve(folder, expandHome(document))
}

/** The `apis` of the row `openapi`, from the values of `--openapi`. */
export function apisOfFlags(values: string[]): Record<string, { document: string }> {
  const apis = new Map<string, { document: string }>()
  for (const value of values) {
    const [, name, document] = /^([^=./\s]+)=(.+)$/s.exec(value) ?? []
    if (!name || !document)
      throw new DshError(
        'usage',
        '--openapi takes NAME=FILE_OR_URL, such as pets=api.yaml. NAME has no dots or spaces.',
      )
    if (apis.has(name)) throw new DshError('usage', `--openapi names ${name} twice.`)
    apis.set(name, { document: anchorDocument(document) })
  }
  return Object.fromEntries(apis)
}
