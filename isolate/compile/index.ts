import type { TransformFailure } from 'esbuild'
import type { Engine, ProgramError } from '../../seams/code-runtime.ts'
import { shapeProgram } from '../shape/index.ts'
import { parseScript } from '../shape/parse.ts'
import type { Collecting, Site } from '../wire/protocol.ts'
import { instrument } from './instrument.ts'
import { carriedFunctions, type Lasting, lastingHooks } from './lasting.ts'
import { topLevelOf } from './top-level.ts'

export interface Compiled {
  /** A script that declares the program, a function, as the global `__dshProgram`. */
  source: string
  /** A script that declares the carried functions, in order, as the global `__dshFunctions`. */
  carriedFunctions?: string
  /** The program's own top-level functions, if its variables are being collected. */
  ownFunctions?: Collecting['functions']
  /** The names to look up when the program is inspected. */
  names: string[]
  /** The line in the text as submitted. */
  lineAt(site: Site): number | undefined
}

export { namesOf } from './top-level.ts'

type Script = Pick<Compiled, 'source' | 'lineAt'>

export async function compile(
  code: string,
  inspecting: boolean,
  engine: Engine,
  lasting: Lasting = {},
): Promise<Compiled | { error: ProgramError }> {
  const shaped = shapeProgram(code)
  if ('error' in shaped) return shaped
  const [mistake] = shaped.mistakes
  if (mistake) return { error: { kind: 'type', ...mistake } }
  const between = lastingHooks(shaped, lasting)
  const { source, plain, names } = instrument(shaped.source, shaped.ast, { inspecting, engine, between })
  const declaration = `var __dshProgram = ${source}`
  try {
    // Most short programs need no compiler, which saves starting one and a round trip to it.
    const script = plain
      ? { source: declaration, lineAt: lookUp((site) => Number.parseInt(site, 10) || undefined) }
      : await transform(declaration)
    const ownFunctions = lasting.collect && topLevelOf(shaped).functions()
    return { ...script, names, ownFunctions, carriedFunctions: await compileCarried(lasting, engine) }
  } catch (error) {
    const [first] = (error as Partial<TransformFailure>).errors ?? []
    if (!first) throw error
    return { error: { kind: 'syntax', message: first.text, line: first.location?.line } }
  }
}

async function compileCarried(lasting: Lasting, engine: Engine): Promise<string | undefined> {
  const functions = carriedFunctions(lasting)
  if (functions === undefined) return undefined
  const script = `var __dshFunctions = ${functions}`
  const { source } = instrument(script, parseScript(script), { inspecting: false, engine, carried: true })
  return (await transform(source)).source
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
