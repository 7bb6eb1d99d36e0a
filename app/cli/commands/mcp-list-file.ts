import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { applyEdits, createScanner, findNodeAtLocation, modify, parseTree } from 'jsonc-parser/lib/esm/main.js'
import writeFileAtomic from 'write-file-atomic'
import { isObject } from '../../../base/json.ts'
import { parseJsonc } from '../../../base/jsonc.ts'
import { localServersPath, serversPath, valueAt } from '../../../base/mcp-files.ts'
import { readUserText } from '../../../base/user-files.ts'
import { DshError } from '../../../kernel/index.ts'

/** One list of servers in a file. An edit keeps the file's comments, line endings and permissions. */
export class ServerList {
  readonly file: string
  readonly #shared: boolean
  readonly #path: string[]
  readonly #content: unknown
  readonly #mark: string
  readonly #text: string

  /** A `shared` file is made with the usual permissions. `project` selects the list for that folder alone. */
  constructor(file: string, { shared = false, project }: { shared?: boolean; project?: string }) {
    this.file = file
    this.#shared = shared
    const exists = existsSync(file)
    this.#content = exists ? parseJsonc(readUserText(file), file) : {}
    this.#path = project ? localServersPath(project) : (serversPath(this.#content) ?? ['mcpServers'])
    const listed = valueAt(this.#content, this.#path)
    if (listed !== undefined && !isObject(listed))
      throw new DshError('config-invalid', `${file}: ${this.#path.join('.')} must be an object of servers.`)
    const raw = exists ? readFileSync(file, 'utf8') : '{}\n'
    this.#mark = raw.startsWith('\uFEFF') ? '\uFEFF' : ''
    this.#text = raw.slice(this.#mark.length)
  }

  has(name: string): boolean {
    return valueAt(this.#content, [...this.#path, name]) !== undefined
  }

  add(name: string, entry: object): void {
    const indent = /^[ \t]+(?=")/m.exec(this.#text)?.[0] ?? '  '
    const formattingOptions = { insertSpaces: !indent.startsWith('\t'), tabSize: indent.length }
    // At the start of the list, the entry cannot come between another one and the comment that follows it.
    const options = { formattingOptions, getInsertionIndex: () => 0 }
    this.#write(applyEdits(this.#text, modify(this.#text, [...this.#path, name], entry, options)))
  }

  /** The library's own removal would take the comments around the entry with it. */
  remove(name: string): void {
    const text = this.#text
    const root = parseTree(text)
    const property = root && findNodeAtLocation(root, [...this.#path, name])?.parent
    if (!property) return
    const siblings = property.parent?.children ?? []
    const previous = siblings[siblings.indexOf(property) - 1]
    const end = property.offset + property.length
    const comma = commaAfter(text, end) ?? (previous && commaAfter(text, previous.offset + previous.length))
    // The line break before the entry goes too, unless a comment needs it to end.
    const isAlone = /^,?[ \t]*[\r\n]/.test(text.slice(end))
    const start = isAlone ? text.slice(0, property.offset).replace(/\r?\n[ \t]*$/, '').length : property.offset
    const edits = [{ offset: start, length: end - start, content: '' }]
    if (comma !== undefined) edits.push({ offset: comma, length: 1, content: '' })
    this.#write(applyEdits(text, edits))
  }

  #write(text: string): void {
    parseJsonc(text, this.file)
    mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 })
    const mode = this.#shared || existsSync(this.file) ? undefined : 0o600
    writeFileAtomic.sync(this.file, this.#mark + text, { mode })
  }
}

function commaAfter(text: string, offset: number): number | undefined {
  const scanner = createScanner(text, true)
  scanner.setPosition(offset)
  scanner.scan()
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined
}
