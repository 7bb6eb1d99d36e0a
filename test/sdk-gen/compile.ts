import { Project, ts } from 'ts-morph'

const project = new Project({
  useInMemoryFileSystem: true,
  compilerOptions: { strict: true, target: ts.ScriptTarget.ES2023, lib: ['lib.es2023.d.ts'], types: [] },
})

/** The statements that the compiler rejects, given an SDK. Throws if the SDK itself does not compile. */
export function rejected(sdk: string, statements: string[]): string[] {
  const declarations = project.createSourceFile('sdk.d.ts', sdk, { overwrite: true })
  const program = project.createSourceFile('program.ts', `${statements.join(';\n')};export {}`, { overwrite: true })
  const broken = declarations.getPreEmitDiagnostics()
  if (broken.length > 0) throw new Error(`${project.formatDiagnosticsWithColorAndContext(broken)}\n${sdk}`)
  const lines = new Set(program.getPreEmitDiagnostics().map((diagnostic) => diagnostic.getLineNumber()))
  return statements.filter((_, index) => lines.has(index + 1))
}

export const closed = (properties: object, required: string[] = []): object => ({
  type: 'object',
  properties,
  required,
  additionalProperties: false,
})
