// Checks the SDK generator against real tool catalogs and the JSON Schema test suite.
// Usage: node scripts/check-catalogs.mjs DATA_DIR, where DATA_DIR holds mcp-catalogs/ and json-schema-suite/.
import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { build } from 'esbuild'
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'

const MAX_TOKENS = 140_000
const DRAFTS = {
  draft7: 'http://json-schema.org/draft-07/schema#',
  'draft2020-12': 'https://json-schema.org/draft/2020-12/schema',
}
const root = fileURLToPath(new URL('..', import.meta.url))

function readJsonFiles(dir) {
  const names = readdirSync(dir).filter((name) => name.endsWith('.json'))
  return names.sort().map((name) => ({ name, content: JSON.parse(readFileSync(join(dir, name), 'utf8')) }))
}

async function loadGenerator(scratch) {
  const outfile = join(scratch, 'sdk-gen.mjs')
  await build({
    entryPoints: [join(root, 'sdk-gen/index.ts')],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
  })
  return (await import(pathToFileURL(outfile).href)).generateSdk
}

/** The compiler's errors for an SDK and a program that has one statement a line. */
function compile(scratch, sdk, statements) {
  const compilerOptions = { strict: true, noEmit: true, target: 'es2023', lib: ['es2023'], types: [] }
  writeFileSync(join(scratch, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['sdk.d.ts', 'program.ts'] }))
  writeFileSync(join(scratch, 'sdk.d.ts'), sdk)
  writeFileSync(join(scratch, 'program.ts'), statements.join('\n'))
  const tsc = join(root, 'node_modules/typescript/bin/tsc')
  const run = spawnSync(process.execPath, [tsc, '--pretty', 'false'], {
    cwd: scratch,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  })
  const errors = run.stdout.split('\n').filter((text) => /error TS\d+/.test(text))
  if (run.status !== 0 && errors.length === 0) throw new Error(`tsc failed: ${run.error ?? run.stderr}`)
  return errors.map((text) => ({ text, index: Number(/^program\.ts\((\d+)/.exec(text)?.[1]) - 1 }))
}

async function checkCatalogs(dir, generateSdk, scratch) {
  const tools = readJsonFiles(dir).flatMap(({ content }) =>
    content.tools.map(({ name, description, inputSchema, outputSchema }) => ({
      namespace: content.server,
      name,
      description,
      input: inputSchema,
      output: outputSchema,
    })),
  )
  const sdk = await generateSdk(tools)
  const uses = tools.map(({ namespace, name }) => `tools[${JSON.stringify(namespace)}][${JSON.stringify(name)}].call;`)
  const failures = compile(scratch, sdk, uses).map(({ text }) => text)
  const tokens = countTokens(sdk)
  console.log(`Catalogs: ${tools.length} tools, ${failures.length} compiler errors, ${tokens} o200k tokens`)
  if (tokens >= MAX_TOKENS) failures.push(`Expected under ${MAX_TOKENS} tokens, got ${tokens}.`)
  if (sdk !== (await generateSdk(tools.toReversed()))) failures.push('The text depends on the order of the tools.')
  return failures
}

/** Real schemas often leave out `$schema`, so each of the suite's is tried as it is and with its draft stated. */
function readSuite(dir) {
  return Object.entries(DRAFTS).flatMap(([draft, $schema]) =>
    readJsonFiles(join(dir, draft)).flatMap(({ name, content }) =>
      content.map(({ description, schema, tests }) => ({
        title: `${draft}/${name}: ${description}`,
        schemas: [schema, typeof schema === 'object' ? { $schema, ...schema } : schema],
        tests,
      })),
    ),
  )
}

async function checkSuite(dir, generateSdk, scratch) {
  const groups = readSuite(dir)
  const tools = groups.flatMap(({ schemas }, group) =>
    schemas.map((input, form) => ({ name: `t${group}_${form}`, input })),
  )
  const cases = groups.flatMap(({ title, tests }, group) =>
    tests.map(({ description, data, valid }) => ({
      title: `${title}: ${description}`,
      valid,
      statement: [0, 1].map((form) => `tools.t${group}_${form}(${JSON.stringify(data)});`).join(' '),
    })),
  )
  const errors = compile(
    scratch,
    await generateSdk(tools),
    cases.map(({ statement }) => statement),
  )
  const refused = new Set(errors.map(({ index }) => cases[index]))
  const tally = (valid) => {
    const all = cases.filter((entry) => entry.valid === valid)
    return `${all.filter((entry) => refused.has(entry)).length} of ${all.length}`
  }
  console.log(`Suite: ${groups.length} schemas; refused ${tally(true)} valid and ${tally(false)} invalid instances`)
  return errors
    .filter(({ index }) => cases[index]?.valid !== false)
    .map(({ index, text }) => `${cases[index]?.title ?? 'SDK'}: ${text}`)
}

const [catalogs, suite] = ['mcp-catalogs', 'json-schema-suite'].map((name) => join(process.argv[2] ?? '', name))
if (!process.argv[2] || !existsSync(catalogs) || !existsSync(suite)) {
  console.error('Usage: check-catalogs.mjs DATA_DIR, a folder that holds mcp-catalogs/ and json-schema-suite/')
  process.exit(2)
}

// Inside node_modules, so that the bundle can import ts-morph.
mkdirSync(join(root, 'node_modules/.cache'), { recursive: true })
const scratch = mkdtempSync(join(root, 'node_modules/.cache/check-catalogs-'))
try {
  const generateSdk = await loadGenerator(scratch)
  const failures = [
    ...(await checkCatalogs(catalogs, generateSdk, scratch)),
    ...(await checkSuite(suite, generateSdk, scratch)),
  ]
  for (const failure of failures) console.error(failure)
  process.exitCode = failures.length > 0 ? 1 : 0
} finally {
  rmSync(scratch, { recursive: true, force: true })
}
