// The checkout has packages that an install lacks, so no test run in it notices an import of one. The build does.
import { isBuiltin } from 'node:module'

const packageOf = (specifier) => /^(@[^/]+\/)?[^/]+/.exec(specifier)?.[0]

/**
 * Describes each import left in the bundles that may fail in an install. Node's modules and `dependencies` are always
 * there. An optional package may only be loaded by an `import()` in dsh's own source, which can explain its absence.
 */
export function unsafeImports(manifest, { inputs, outputs }) {
  const optional = { ...manifest.optionalDependencies, ...manifest.peerDependencies }
  const isAlwaysThere = (specifier) =>
    isBuiltin(specifier) || Object.hasOwn(manifest.dependencies, packageOf(specifier))
  const importersOf = (output, specifier) =>
    Object.keys(output.inputs).filter((file) => inputs[file]?.imports.some(({ path }) => path === specifier))

  const problems = new Set()
  for (const [chunk, output] of Object.entries(outputs)) {
    for (const { path: specifier, kind, external } of output.imports) {
      if (!external || isAlwaysThere(specifier)) continue
      const importers = importersOf(output, specifier)
      const isOwnLateImport = kind === 'dynamic-import' && !importers.some((file) => file.includes('node_modules/'))
      if (isOwnLateImport && Object.hasOwn(optional, packageOf(specifier))) continue
      problems.add(`${chunk} imports ${specifier}, which an install may not have (from ${importers.join(', ')}).`)
    }
  }
  return [...problems]
}
