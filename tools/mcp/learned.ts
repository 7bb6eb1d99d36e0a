import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { readJsonFile, writeJsonFile } from '../../base/user-files.ts'
import type { Json } from '../../seams/json.ts'
import type { ListedTool } from './connection.ts'
import { mergeShapes, type Shape, shapeOfResult, shapeSchema } from './shape.ts'

/** The shape of one tool's results, kept across sessions. It is only a hint, so a bad file or disk fails nothing. */
export class LearnedType {
  readonly #file: string
  shape: Shape | undefined

  constructor(home: string, server: string, { name, inputSchema }: ListedTool) {
    // The schema tells apart different servers that two projects call by one name.
    const hash = createHash('sha256').update(JSON.stringify([server, name, inputSchema]))
    const label = `${server}.${name}`.replace(/[^\w.-]/g, '_').slice(0, 100)
    this.#file = join(home, 'learned-types', `${label}-${hash.digest('hex').slice(0, 12)}.json`)
    this.shape = this.#read()
  }

  learn(value: Json, args: Json): void {
    const merged = mergeShapes(this.shape, shapeOfResult(value, args))
    if (JSON.stringify(merged) === JSON.stringify(this.shape)) return
    // Another process may have learned something since.
    this.shape = mergeShapes(this.#read(), merged)
    try {
      writeJsonFile(this.#file, this.shape)
    } catch {}
  }

  #read(): Shape | undefined {
    try {
      return readJsonFile(this.#file, shapeSchema)
    } catch {
      return undefined
    }
  }
}
