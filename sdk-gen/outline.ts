import { commentText } from './comment.ts'
import { schemaToType } from './convert.ts'
import { TypeNames } from './names.ts'
import { type PrintStyle, printDefinition, printKey, printType } from './print.ts'
import { ANY, admitsEmptyObject, type Type } from './type.ts'

export interface ToolShape {
  name: string
  namespace?: string
  description?: string | null
  /** A JSON Schema, like `output`. */
  input?: unknown
  output?: unknown
  /** A JSON Schema learned from real results. It is shown when there is no `output`, and never enforced. */
  observed?: unknown
}

/** The structures that ts-morph prints. They are plain data, so they can be hashed without loading it. */
export interface Outline {
  tools: Method[]
  namespaces: { name: string; methods: Method[]; calls: Signature[] }[]
  constants: { name: string; type: string }[]
  aliases: { name: string; type: string; docs?: string[] }[]
}

export interface Signature {
  docs: string[]
  parameters: { name: string; type: string; hasQuestionToken: boolean }[]
  returnType: string
}

export type Method = Signature & { name: string }

interface TypedTool {
  tool: ToolShape
  input: Type
  output: Type
}

const OPEN = { name: 'Open', type: '{ [key: string]: any }', docs: ['Allows other keys.'] }

export function outlineSdk(tools: readonly ToolShape[], argsSchema: unknown): Outline {
  const names = new TypeNames()
  const typeOf = (schema: unknown, hint: string): Type => {
    const type = schemaToType(schema, hint)
    names.add(type, hint)
    return type
  }
  const typed = tools.toSorted(compareTools).map((tool) => ({
    tool,
    input: typeOf(tool.input, `${tool.name} args`),
    output: typeOf(tool.output, `${tool.name} result`),
  }))
  const args = argsSchema === undefined ? undefined : typeOf(argsSchema, 'args')

  let usesOpen = false
  const open = (): string => {
    usesOpen = true
    return OPEN.name
  }
  const style: PrintStyle = { nameOf: (type) => names.nameOf(type), open, docs: true }
  const members = arrange(typed, style)
  const constants = args ? [{ name: 'args', type: printType(args, style) }] : []
  const aliases: Outline['aliases'] = []
  // Printing a definition can name more types, which this loop then reaches.
  for (const { name, type } of names.named) aliases.push({ name, type: printDefinition(type, style) })
  return { ...members, constants, aliases: usesOpen ? [OPEN, ...aliases] : aliases }
}

/** By code unit, since the order of a locale differs between machines. */
const compare = (a: string, b: string): number => Number(a > b) - Number(a < b)

const compareTools = (a: ToolShape, b: ToolShape): number =>
  compare(a.namespace ?? '', b.namespace ?? '') || compare(a.name, b.name)

function arrange(typed: TypedTool[], style: PrintStyle): Pick<Outline, 'tools' | 'namespaces'> {
  const tools: Method[] = []
  const namespaces = new Map<string, Outline['namespaces'][number]>()
  for (const { tool } of typed) {
    if (tool.namespace) namespaces.set(tool.namespace, { name: printKey(tool.namespace), methods: [], calls: [] })
  }
  for (const entry of typed) {
    const { name, namespace } = entry.tool
    const signature = signatureOf(entry, style)
    const home = namespaces.get(namespace || name)
    // A tool that shares its name with a namespace makes that namespace callable.
    if (home && !namespace) home.calls.push(signature)
    else (home?.methods ?? tools).push({ name: printKey(name), ...signature })
  }
  return { tools, namespaces: [...namespaces.values()] }
}

function signatureOf({ tool, input, output }: TypedTool, style: PrintStyle): Signature {
  const doc = [commentText(tool.description), describeObserved(tool)].filter(Boolean).join('\n')
  return {
    docs: doc ? [doc] : [],
    parameters: [{ name: 'args', type: printType(input, style), hasQuestionToken: admitsEmptyObject(input) }],
    returnType: `Promise<${printType(output, style)}>`,
  }
}

/** A learned shape may be incomplete, so it goes in the comment, where it cannot get a program refused. */
function describeObserved({ output, observed, name }: ToolShape): string {
  if ((output ?? undefined) !== undefined || !observed) return ''
  const type = schemaToType(observed, name)
  if (type === ANY) return ''
  const names = new TypeNames()
  names.add(type, name)
  const style: PrintStyle = { nameOf: (part) => names.nameOf(part), open: () => undefined, docs: false }
  const lines = [`Observed result: ${printType(type, style)}`]
  for (const part of names.named) lines.push(`where ${part.name} = ${printDefinition(part.type, style)}`)
  return commentText(lines.join('\n'))
}
