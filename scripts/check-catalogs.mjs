// Checks the SDK generator against real tool catalogs and the JSON Schema test suite, and the built command with
// thousands of tools. Build first.
// Usage: node scripts/check-catalogs.mjs DATA_DIR, where DATA_DIR holds mcp-catalogs/ and json-schema-suite/.
import { spawnSync } from 'node:child_process'
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import { bundleGenerator } from './bundling.mjs'

const MAX_TOKENS = 140_000
const MAX_PROMPT_TOKENS = 5000
const MAX_RUN_MS = 30_000
const DRAFTS = {
  draft7: 'http://json-schema.org/draft-07/schema#',
  'draft2020-12': 'https://json-schema.org/draft/2020-12/schema',
}
const root = fileURLToPath(new URL('..', import.meta.url))

function readJsonFiles(dir) {
  const names = readdirSync(dir).filter((name) => name.endsWith('.json'))
  return names.sort().map((name) => ({ name, content: JSON.parse(readFileSync(join(dir, name), 'utf8')) }))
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

function readCatalogs(dir) {
  return readJsonFiles(dir).flatMap(({ content }) =>
    content.tools.map(({ name, description, inputSchema, outputSchema }) => ({
      namespace: content.server,
      name,
      description,
      input: inputSchema,
      output: outputSchema,
    })),
  )
}

async function checkCatalogs(tools, generateSdk, scratch) {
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

/** 7,000 tools: the real ones over and over, dealt out to servers of one size. */
function multiplied(tools, perServer) {
  return Array.from({ length: 7000 }, (_, index) => {
    const tool = tools[index % tools.length]
    const server = Math.floor(index / perServer)
    const namespace = `${tools[(server * perServer) % tools.length].namespace}-${server}`
    return { ...tool, namespace, name: `${tool.name}_${index % perServer}` }
  })
}

/** A plugin registers the tools as the MCP client does, so that the times leave out starting servers. */
const catalogPlugin = `import { readFileSync } from 'node:fs'
export default {
  name: 'catalog',
  inject: ['tools'],
  apply(ctx) {
    for (const { description, output, ...tool } of JSON.parse(readFileSync('tools.json', 'utf8')))
      ctx.tools.register(ctx, { ...tool, description: description ?? '', output: output ?? undefined, added: true, readOnly: true, run: () => 'ran' })
  },
}`

function checkScale(title, tools) {
  const cwd = mkdtempSync(join(tmpdir(), 'dsh-catalog-'))
  try {
    writeFileSync(join(cwd, 'tools.json'), JSON.stringify(tools))
    writeFileSync(join(cwd, 'catalog.mjs'), catalogPlugin)
    writeFileSync(join(cwd, 'patch.yaml'), 'catalog: { use: ./catalog.mjs }')
    return measureScale(title, tools, (args, input) => {
      const env = { PATH: process.env.PATH, HOME: cwd, DSH_HOME: join(cwd, 'home') }
      const command = [join(root, 'dist/cli.js'), ...args, '--patch', 'patch.yaml']
      const start = performance.now()
      const { stdout, stderr } = spawnSync(process.execPath, command, { cwd, env, input, encoding: 'utf8' })
      if (!stdout) throw new Error(`dsh ${args.join(' ')} printed nothing: ${stderr}`)
      return { stdout, ms: Math.round(performance.now() - start) }
    })
  } finally {
    rmSync(cwd, { recursive: true, force: true })
  }
}

function measureScale(title, tools, dsh) {
  const { namespace, name } = tools.findLast((tool) => tool.name.startsWith('search_nodes'))
  const call = (key) => `await tools[${JSON.stringify(namespace)}].${name}({ ${key}: 'x' })`
  const run = (code) => dsh(['run', '-', '--json'], code)
  const prompt = dsh(['sdk', '--prompt'])
  const tokens = countTokens(prompt.stdout)
  const misspelt = run(call('qeury'))
  const plain = run(`return typeof tools[${JSON.stringify(namespace)}].${name}`)
  const search = run(`return tools.find_tools({ query: 'search the knowledge graph' })`)
  console.log(
    `${title}: ${tools.length} tools, prompt of ${tokens} tokens in ${prompt.ms} ms; dsh run takes ${misspelt.ms} ms the first time, then ${plain.ms} ms, and ${search.ms} ms with a search`,
  )
  const { error } = JSON.parse(misspelt.stdout)
  return [
    tokens >= MAX_PROMPT_TOKENS && `expected a prompt under ${MAX_PROMPT_TOKENS} tokens, got ${tokens}.`,
    !(error?.kind === 'type' && error.message.includes('qeury')) && `a misspelt argument gave ${misspelt.stdout}`,
    JSON.parse(plain.stdout).value !== 'function' && `a sound program gave ${plain.stdout}`,
    !JSON.parse(search.stdout).value?.includes('search_nodes') && `the search gave ${search.stdout}`,
    misspelt.ms > MAX_RUN_MS && `expected a first run within ${MAX_RUN_MS} ms.`,
  ].flatMap((failure) => (failure ? `${title}: ${failure}` : []))
}

const [catalogs, suite] = ['mcp-catalogs', 'json-schema-suite'].map((name) => join(process.argv[2] ?? '', name))
if (!process.argv[2] || !existsSync(catalogs) || !existsSync(suite)) {
  console.error('Usage: check-catalogs.mjs DATA_DIR, a folder that holds mcp-catalogs/ and json-schema-suite/')
  process.exit(2)
}

const scratch = mkdtempSync(join(tmpdir(), 'dsh-catalogs-'))
try {
  const generateSdk = await bundleGenerator()
  const tools = readCatalogs(catalogs)
  const failures = [
    ...(await checkCatalogs(tools, generateSdk, scratch)),
    ...(await checkSuite(suite, generateSdk, scratch)),
    ...checkScale('As they are', tools),
    ...checkScale('10 servers', multiplied(tools, 700)),
    ...checkScale('700 servers', multiplied(tools, 10)),
  ]
  for (const failure of failures) console.error(failure)
  process.exitCode = failures.length > 0 ? 1 : 0
} finally {
  rmSync(scratch, { recursive: true, force: true })
}
