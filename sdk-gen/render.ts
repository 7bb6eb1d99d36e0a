import type { CodeBlockWriter, Structures } from 'ts-morph'
import type { Method, Outline } from './outline.ts'

/** Part of the cache key. Raise it when this file prints the same outline differently. */
export const LAYOUT_VERSION = 1

/** Writes the declarations. ts-morph takes 400 ms to import, so it loads on the first call. */
export async function render(outline: Outline): Promise<string> {
  const { printStructure, StructureKind, VariableDeclarationKind } = await import('ts-morph')
  const print = (structure: Structures): string => printStructure(structure, { indentNumberOfSpaces: 2 }).trimEnd()
  const block = (members: Structures[]) => (writer: CodeBlockWriter) => {
    writer.inlineBlock(() => {
      for (const member of members) writer.writeLine(print(member))
    })
  }
  const method = (structure: Method): Structures => ({ kind: StructureKind.MethodSignature, ...structure })
  const namespaces = outline.namespaces.map(({ name, calls, methods }): Structures => {
    const signatures = calls.map((call): Structures => ({ kind: StructureKind.CallSignature, ...call }))
    return { kind: StructureKind.PropertySignature, name, type: block([...signatures, ...methods.map(method)]) }
  })
  const tools = { name: 'tools', type: block([...outline.tools.map(method), ...namespaces]) }
  const constants = [tools, ...outline.constants].map(
    (declaration): Structures => ({
      kind: StructureKind.VariableStatement,
      hasDeclareKeyword: true,
      declarationKind: VariableDeclarationKind.Const,
      declarations: [declaration],
    }),
  )
  const aliases = outline.aliases.map((alias): Structures => ({ kind: StructureKind.TypeAlias, ...alias }))
  return `${[...constants, ...aliases].map(print).join('\n')}\n`
}
