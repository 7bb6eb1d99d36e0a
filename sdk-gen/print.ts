import { type ArrayType, isNever, type ObjectType, type Property, type Type, union } from './type.ts'

export interface PrintStyle {
  /** A name to print for this type, or undefined to spell it out. */
  nameOf(type: Type): string | undefined
  /** Called for an object that allows any other key. Gives the alias to intersect it with, if one is wanted. */
  open(): string | undefined
  docs: boolean
}

/** Every object literal inherits these, so the compiler holds them against an optional property of the same name. */
const INHERITED = new Set([
  'constructor',
  'hasOwnProperty',
  'isPrototypeOf',
  'propertyIsEnumerable',
  'toLocaleString',
  'toString',
  'valueOf',
])

const quote = (value: unknown): string =>
  JSON.stringify(value).replace(
    /[\u0085\u2028\u2029]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )

/** A bare `new(…)` would be a construct signature. */
export const printKey = (key: string): string => (/^[A-Za-z_$][\w$]*$/.test(key) && key !== 'new' ? key : quote(key))

export const printType = (type: Type, style: PrintStyle): string => printMembers(type, style).join(' | ') || 'never'

/** The body of a named type, for which `printType` gives only the name. */
export const printDefinition = (type: Type, style: PrintStyle): string => spellOut(type, style).join(' | ') || 'never'

function printMembers(type: Type, style: PrintStyle): string[] {
  const name = style.nameOf(type)
  return name ? [name] : spellOut(type, style)
}

function spellOut(type: Type, style: PrintStyle): string[] {
  switch (type.kind) {
    case 'any':
      return ['any']
    case 'primitive':
      return [type.name]
    case 'literal':
      return [quote(type.value)]
    case 'union': {
      const members = new Set(type.members.flatMap((member) => printMembers(member, style)))
      return members.has('any') ? ['any'] : [...members]
    }
    case 'reference':
      return type.target ? printMembers(type.target, style) : ['any']
    case 'array':
      return [printArray(type, style)]
    case 'object':
      return [printObject(type, style)]
  }
}

/** A type that can take a postfix `[]` or `?`. */
function printOperand(type: Type, style: PrintStyle): string {
  const members = printMembers(type, style)
  const text = members.join(' | ') || 'never'
  return members.length > 1 || /\} & \w+$/.test(text) ? `(${text})` : text
}

function printArray({ prefix, required, rest }: ArrayType, style: PrintStyle): string {
  const items = prefix.map((item, index) =>
    index < required ? printType(item, style) : `${printOperand(item, style)}?`,
  )
  if (isNever(rest)) return `[${items.join(', ')}]`
  const others = `${printOperand(rest, style)}[]`
  return items.length > 0 ? `[${items.join(', ')}, ...${others}]` : others
}

function printObject(type: ObjectType, style: PrintStyle): string {
  const members = [...type.properties].map(([key, property]) => printProperty(key, property, style))
  const rest = printRest(type, style)
  if (rest === 'never') return members.length > 0 ? braces(members) : 'Record<string, never>'
  if (rest !== 'any') return braces([...members, `[key: string]: ${rest}`])
  const open = style.open()
  if (members.length === 0) return open ?? 'object'
  return open ? `${braces(members)} & ${open}` : braces(members)
}

const braces = (members: string[]): string => `{ ${members.join('; ')} }`

function printProperty(key: string, { type, required, doc }: Property, style: PrintStyle): string {
  const comment = style.docs && doc ? `/** ${doc} */ ` : ''
  const inherited = !required && INHERITED.has(key) ? ' | Function' : ''
  return `${comment}${printKey(key)}${required ? '' : '?'}: ${printType(type, style)}${inherited}`
}

/** An index signature must also admit each named property. Repeating a nested type for that is not worth its tokens. */
function printRest({ properties, rest }: ObjectType, style: PrintStyle): string {
  const text = printType(rest, style)
  if (text === 'never' || text === 'any' || properties.size === 0) return text
  const named = [...properties]
  if (named.some(([key, { type }]) => !isScalar(type) || INHERITED.has(key))) return 'any'
  const widened = printType(union([rest, ...named.map(([, { type }]) => type)]), style)
  return named.every(([, { required }]) => required) ? widened : `${widened} | undefined`
}

const isScalar = (type: Type): boolean =>
  type.kind === 'union' ? type.members.every(isScalar) : type.kind === 'primitive' || type.kind === 'literal'
