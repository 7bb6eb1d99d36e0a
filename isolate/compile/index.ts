import type { TransformFailure } from 'esbuild'
import type { Engine, ProgramError } from '../../seams/code-runtime.ts'
import { shapeProgram } from '../shape/index.ts'
import type { Site } from '../wire/protocol.ts'
import { instrument } from './instrument.ts'

export interface Compiled {
  /** A script that declares the program, a function, as the global `__dshProgram`. */
  source: string
  /** The names to look up when the program is inspected. */
  names: string[]
  /** The line in the text as submitted. */
  lineAt(site: Site): number | undefined
}

type Script = Omit<Compiled, 'names'>

export async function compile(
  code: string,
  inspecting: boolean,
  engine: Engine,
): Promise<Compiled | { error: ProgramError }> {
  const shaped = shapeProgram(code)
  if ('error' in shaped) return shaped
  const [mistake] = shaped.mistakes
  if (mistake) return { error: { kind: 'type', ...mistake } }
  const { source, plain, names } = instrument(shaped.source, shaped.ast, inspecting, engine)
  const declaration = `var __dshProgram = ${source}`
  // Most short programs need no compiler, which saves starting one and a round trip to it.
  if (plain) return { source: declaration, names, lineAt: lookUp((site) => Number.parseInt(site, 10) || undefined) }
  try {
    return { ...(await transform(declaration)), names }
  } catch (error) {
    const [first] = (error as Partial<TransformFailure>).errors ?? []
    if (!first) throw error
    return { error: { kind: 'syntax', message: first.text, line: first.location?.line } }
  }
}

async function transform(source: string): Promise<Script> {
  const [esbuild, { originalPositionFor, TraceMap }] = await Promise.all([
    import('esbuild'),
    import('@jridgewell/trace-mapping'),
  ])
  const { code, map } = await esbuild.transform(source, {
    loader: 'ts',
    target: 'es2023',
    // The guest cannot see the promise of a native async function, nor so whether its rejection is handled.
    supported: { 'async-await': false, 'async-generator': false, 'for-await': false },
    sourcemap: 'external',
    sourcesContent: false,
    logLevel: 'silent',
  })
  const lines = code.split('\n')
  let trace: InstanceType<typeof TraceMap> | undefined
  const lineAt = (site: Site): number | undefined => {
    const [line = 0, column = 0] = site.split(':').map(Number)
    if (!(line >= 1 && column >= 1)) return line || undefined
    trace ??= new TraceMap(map)
    // An engine may point at the dot of a chain, which the map gives to the link before it.
    const atDot = lines[line - 1]?.[column - 1] === '.'
    return originalPositionFor(trace, { line, column: atDot ? column : column - 1 }).line ?? undefined
  }
  return { source: code, lineAt: lookUp(lineAt) }
}

/** Finds the line of each site once. */
function lookUp(find: Script['lineAt']): Script['lineAt'] {
  const lines = new Map<Site, number | undefined>()
  return (site) => {
    if (!lines.has(site)) lines.set(site, find(site))
    return lines.get(site)
  }
}
