import { SyntaxKind } from 'typescript/ast'
import * as ts from 'typescript/sync'
import { type Field, type Kind, type Type, UNKNOWN, type Variant } from './value.ts'

export const SDK_FILE = '/dsh/sdk.d.ts'

const PRIMITIVES: [ts.TypeFlags, Kind][] = [
  [ts.TypeFlags.StringLike, 'string'],
  [ts.TypeFlags.NumberLike, 'number'],
  [ts.TypeFlags.BooleanLike, 'boolean'],
  [ts.TypeFlags.BigIntLike, 'bigint'],
  [ts.TypeFlags.Null, 'null'],
  [ts.TypeFlags.VoidLike, 'undefined'],
]
const NOT_JSON = /^(RegExp|Date|Map|Set|Error|Uint8Array|ArrayBuffer)$/
const NAMED = ts.SymbolFlags.Interface | ts.SymbolFlags.Class | ts.SymbolFlags.Enum | ts.SymbolFlags.ValueModule

function once<T>(compute: () => T): () => T {
  let box: [T] | undefined
  return () => {
    box ??= [compute()]
    return box[0]
  }
}

/** Reduces TypeScript's types to what the rule asks about. Each question is a round trip, so answers are kept. */
export class Converter {
  readonly #checker: ts.Checker
  readonly #converted = new Map<number, Type>()

  constructor(checker: ts.Checker) {
    this.#checker = checker
  }

  convert(type: ts.Type): Type {
    const converted =
      this.#converted.get(type.id) ??
      (type.isUnionType() ? type.getTypes().flatMap((member) => this.convert(member)) : [this.#variant(type)])
    this.#converted.set(type.id, converted)
    return converted
  }

  #variant(type: ts.Type): Variant {
    const primitive = PRIMITIVES.find(([flags]) => type.flags & flags)?.[1]
    if (primitive) {
      return { kind: primitive, literal: type.isLiteralType() && primitive !== 'bigint' ? type.value : undefined }
    }
    if (type.isIntersectionType()) {
      const parts = type.getTypes().flatMap((part) => this.convert(part))
      const isSdk = parts.every(({ kind }) => kind === 'object') && parts.every(({ sdk }) => sdk)
      return isSdk ? this.#object(type, true) : { kind: 'unknown' }
    }
    if (!type.isObjectType()) return { kind: 'unknown' }
    return type.isTupleType() ? this.#container('array', type) : this.#declared(type)
  }

  #declared(type: ts.ObjectType): Variant {
    const symbol = type.getSymbol()
    const declaration = symbol?.declarations[0]
    if (!symbol || !declaration) return { kind: 'unknown' }
    const sdk = declaration.path === SDK_FILE
    if (
      symbol.flags & (ts.SymbolFlags.Function | ts.SymbolFlags.Method) ||
      declaration.kind === SyntaxKind.FunctionType
    ) {
      return { kind: 'function', sdk, ...this.#callable(type) }
    }
    if (sdk || !(symbol.flags & NAMED)) return this.#object(type, sdk)
    // The rest are interfaces of the standard library, or the program's own classes.
    if (!(symbol.flags & ts.SymbolFlags.Interface)) return { kind: 'unknown' }
    if (/^(Readonly)?Array$/.test(symbol.name)) return this.#container('array', type)
    if (symbol.name === 'Promise') return this.#container('promise', type)
    return NOT_JSON.test(symbol.name) ? { kind: 'instance', name: symbol.name } : { kind: 'unknown' }
  }

  #container(kind: Kind, type: ts.Type): Variant {
    const inner = once(() => {
      const parts = type.isTypeReference() ? this.#checker.getTypeArguments(type) : []
      return parts.length > 0 ? parts.flatMap((part) => this.convert(part)) : UNKNOWN
    })
    return { kind, inner }
  }

  /** Objects have these too, since a server can have the same name as a tool. */
  #callable(type: ts.Type): Pick<Variant, 'parameter' | 'print'> {
    const signature = once(() => type.getCallSignatures()[0])
    const parameter = once(() => {
      const found = signature()
      return found && (found.parameters.length > 0 ? this.convert(this.#checker.getParameterType(found, 0)) : UNKNOWN)
    })
    const print = (): string | undefined => {
      const found = signature()
      return found && this.#checker.signatureToString(found, undefined, ts.TypeFormatFlags.NoTruncation)
    }
    return { parameter, print }
  }

  #object(type: ts.Type, sdk: boolean): Variant {
    const found = new Map<string, Field | undefined>()
    const toField = (symbol: ts.Symbol): Field => ({
      name: symbol.name,
      optional: (symbol.flags & ts.SymbolFlags.Optional) !== 0,
      type: once(() => this.convert(this.#checker.getTypeOfSymbol(symbol))),
    })
    // By name, since `tools` can have thousands.
    const field = (name: string): Field | undefined => {
      if (!found.has(name)) {
        const symbol = type.getProperty(name)
        found.set(name, symbol && toField(symbol))
      }
      return found.get(name)
    }
    const otherKeys = once(() => {
      const allowed = type.getIndexInfos().filter(({ valueType }) => !(valueType.flags & ts.TypeFlags.Never))
      return allowed.length > 0 ? allowed.flatMap(({ valueType }) => this.convert(valueType)) : undefined
    })
    const fields = once(() => type.getProperties().map(toField))
    return { kind: 'object', sdk, field, fields, otherKeys, ...this.#callable(type) }
  }
}
