// A bundle of its own, loaded when a program first uses `YAML`.
import { type Document, isScalar, LineCounter, parseAllDocuments, stringify as print, visit } from 'yaml'
import { malformed, textToParse } from './text.ts'

/** The library's own limit of 100 refuses ordinary files that use one anchor often. */
const maxAliasCount = 100_000

/** A text with several documents gives an array of them. */
function parse(text: string): unknown {
  const lineCounter = new LineCounter()
  const options = { merge: true, intAsBigInt: true, prettyErrors: false, logLevel: 'error', lineCounter } as const
  const documents = parseAllDocuments(textToParse('YAML', text), options)
  const fail = (offset: number, reason: string): never => {
    throw malformed('YAML', lineCounter.linePos(offset).line, reason)
  }
  const errors = 'empty' in documents ? documents.errors : documents.flatMap((document) => document.errors)
  if (errors[0]) fail(errors[0].pos[0], errors[0].message)
  const values = documents.filter(hasContent).map((document) => toValue(document, fail))
  return values.length > 1 ? values : (values[0] ?? null)
}

/** A `---` at the end of a file starts a document with nothing in it. */
function hasContent({ contents }: Document): boolean {
  return contents !== null && !(isScalar(contents) && contents.value === null && contents.source === '')
}

function toValue(document: Document, fail: (offset: number, reason: string) => never): unknown {
  const anchors = new Set<string | undefined>()
  visit(document, {
    Value(_, node) {
      anchors.add(node.anchor)
      // An integer stays a BigInt only if a number cannot hold it.
      if (isScalar(node) && typeof node.value === 'bigint' && Number.isSafeInteger(Number(node.value)))
        node.value = Number(node.value)
    },
    Alias(_, { source, range }) {
      if (!anchors.has(source)) fail(range?.[0] ?? 0, `The alias *${source} has no anchor before it.`)
    },
  })
  return document.toJS({ maxAliasCount })
}

function stringify(value: unknown, options?: { indent?: number }): string {
  // Many programs read YAML 1.1, in which a bare `no` is false and `22:22` is a number, so such strings get quotes.
  return print(value, { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false, indent: options?.indent ?? 2 })
}

export const YAML = { parse, stringify }
