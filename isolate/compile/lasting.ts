// The hooks by which the guest follows a program's top-level variables (see guest/lasting/index.ts). They add no line.
import type { Program } from '../../seams/code-runtime.ts'
import type { Shaped } from '../shape/index.ts'
import { endOf, startOf } from '../shape/tree.ts'
import type { Insertion } from './instrument.ts'
import { topLevelOf } from './top-level.ts'

export type Lasting = Pick<Program, 'declares' | 'carried' | 'collect'>

export function lastingHooks(shaped: Shaped, program: Lasting): Insertion[] {
  if (!program.declares && !program.collect) return []
  const topLevel = topLevelOf(shaped)
  const [first] = topLevel.statements
  if (!first) return []
  const hooks: Insertion[] = []
  const exposed = exposedNames(topLevel.names().declared, program)
  if (exposed.length > 0 || program.collect) {
    const accessors = exposed.map((name) => `["${name}",()=>${name},(__dshValue)=>${name}=__dshValue]`)
    hooks.push([startOf(first), `;__dshExpose([${accessors}]);`])
  }
  for (const [statement, variables] of topLevel.declarations()) {
    // The guest cannot tell a function that can be carried from one that cannot, so it is shown a harmless value.
    const pairs = variables.map(({ name, isFunction }) => `"${name}",${isFunction ? 0 : name}`)
    const hoisted = statement.type === 'FunctionDeclaration'
    hooks.push([hoisted ? startOf(first) : endOf(statement), `;__dshReached(${pairs});`])
  }
  // A program that was cut off may have spun in any statement, so each gives the guest a chance to collect.
  if (program.collect?.cutOff) {
    const others = topLevel.statements.filter(({ type }) => !type.endsWith('Declaration'))
    for (const statement of others) hooks.push([endOf(statement), ';__dshReached();'])
  }
  return hooks
}

/** A variable that a closure holds is slower to use, so a live program exposes only those that carried functions name. */
function exposedNames(declared: string[], { carried = [], collect }: Lasting): string[] {
  if (collect) return declared
  const used = new Set(carried.flatMap(({ functions }) => functions.flatMap(({ uses }) => uses)))
  return declared.filter((name) => used.has(name))
}

/** An expression for all the carried functions, in order. Each is a property first, so that it gets its name back. */
export function carriedFunctions({ carried = [] }: Lasting): string | undefined {
  const functions = carried.flatMap((snapshot) => snapshot.functions)
  if (functions.length === 0) return undefined
  return `[${functions.map(({ name, source }) => `{ ${name}: ${source} }.${name}`).join(',\n')}]`
}
