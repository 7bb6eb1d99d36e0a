import type { Structures } from 'ts-morph'
import type { Method, Outline } from './outline.ts'

/** Part of the cache key. Raise it when this file prints the same outline differently. */
export const LAYOUT_VERSION = 2

export async function render({ tools, namespaces, constants, aliases }: Outline): Promise<string> {
  const { CodeBlockWriter, printStructure, StructureKind } = await import('./printer.ts')
  const writer = new CodeBlockWriter({ indentNumberOfSpaces: 2 })
  const write = (structure: Structures): void => {
    writer.writeLine(printStructure(structure))
  }
  const writeMethods = (methods: Method[]): void => {
    for (const method of methods) write({ kind: StructureKind.MethodSignature, ...method })
  }
  // As nested structures, the blocks would get a hanging indent and be scanned again at each level.
  writer.write('declare const tools:').block(() => {
    writeMethods(tools)
    for (const { name, calls, methods } of namespaces) {
      writer.write(`${name}:`).block(() => {
        for (const call of calls) write({ kind: StructureKind.CallSignature, ...call })
        writeMethods(methods)
      })
    }
  })
  for (const { name, type } of constants) writer.writeLine(`declare const ${name}: ${type};`)
  for (const alias of aliases) write({ kind: StructureKind.TypeAlias, ...alias })
  return writer.newLineIfLastNot().toString()
}
