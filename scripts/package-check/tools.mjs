import assert from 'node:assert/strict'
import { join } from 'node:path'
import { checkout } from './install.mjs'

export const steps = {
  async 'an authored tool is compiled, declared and called'(workspace) {
    await workspace.dsh(['tools', 'new', 'words'])
    assert.equal(await workspace.run('return (await tools.words({ text: "a b" })).words', ['--trust']), 2)
  },

  async 'a new tool passes its own test, and the check of tools'(workspace) {
    await workspace.dsh(['tools', 'new', 'words'])
    await workspace.exec(process.execPath, ['--test', '.dsh/tools/words.test.mjs'])
    await workspace.dsh(['tools', 'new', 'everywhere', '--global'])
    await workspace.exec(process.execPath, ['--test', '../home/tools/everywhere.test.mjs'])
    assert.match(await workspace.dsh(['tools', 'check', '--trust']), /none is broken/)
  },

  async 'a schema of zod 3 is typed'(workspace) {
    const zod = JSON.stringify(join(checkout, 'node_modules/zod-3/index.js'))
    const fields = `name: 'old', description: 'A tool.', input: z.object({ age: z.number() }), run: () => 1`
    workspace.write('.dsh/tools/old.ts', `import { z } from ${zod}\nexport default { ${fields} }`)
    assert.match(await workspace.dsh(['sdk', '--trust']), /age: number/)
  },

  async 'tools, plugins and programs have types in an editor'(workspace) {
    await workspace.dsh(['tools', 'new', 'words'])
    workspace.write('.dsh/tools/_files.ts', `export { readFileSync } from 'node:fs'`)
    workspace.write(
      '.dsh/plugins/limit.ts',
      workspace.read('../../node_modules/dsh-code/examples/plugins/write-limit.ts'),
    )
    workspace.write('.dsh/count.ts', 'return tools.words({ text: "a b" })')
    workspace.write(
      '.dsh/programs/twice.ts',
      '// ---\n// description: Doubles.\n// input: {}\n// ---\nreturn args.n * 2',
    )
    await workspace.dsh(['sdk', '--write', '--trust'])
    for (const project of ['tools/tsconfig.json', 'tsconfig.json', 'tsconfig.programs.json']) {
      await workspace.exec(join(workspace.modules, '.bin/tsc'), ['-p', `.dsh/${project}`])
      assert.doesNotMatch(workspace.read(`.dsh/${project}`), /"\//)
    }
  },

  async 'the check refuses a faulty program'(workspace) {
    const printed = await workspace.failure(['run', '-', '--json'], { input: 'await tools.read({ path: 1 })' })
    assert.match(printed, /"kind":"type"/)
  },

  async 'a command runs in the sandbox'(workspace) {
    const command = 'echo inside > made.txt; echo outside > ../home/escaped.txt'
    await workspace.run(`await tools.bash({ command: '${command}' })`)
    assert.equal(workspace.read('made.txt'), 'inside\n')
    assert.throws(() => workspace.read('../home/escaped.txt'), { code: 'ENOENT' })
  },

  async 'a terminal runs a command'(workspace) {
    const output = await workspace.run(`const { id } = await tools.terminal_open({})
      return (await tools.terminal_send({ id, text: 'echo $((6 * 7))', waitMs: 20_000 })).output`)
    assert.match(output, /42/)
  },

  async 'a PDF and a Latin-1 file are read'(workspace) {
    const page = '<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>'
    const objects = ['<</Type/Catalog/Pages 2 0 R>>', '<</Type/Pages/Kids[3 0 R]/Count 1>>', page]
    const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join('')
    workspace.write('a.pdf', `%PDF-1.4\n${body}trailer<</Root 1 0 R>>\n%%EOF\n`)
    workspace.write('a.txt', Buffer.from('café', 'latin1'))
    const [pdf, text] = await workspace.run(`return [
      await tools.read({ file_path: 'a.pdf' }),
      await tools.read({ file_path: 'a.txt', encoding: 'latin1' }),
    ]`)
    assert.match(pdf.content, /Page 1 of 1/)
    assert.equal(text.content, 'café')
  },

  async 'files and tools are searched'(workspace) {
    workspace.write('a.txt', 'needle\n')
    const [matches, found] = await workspace.run(`return [
      (await tools.grep({ pattern: 'needle' })).matches.length,
      await tools.find_tools({ query: 'fetch a page' }),
    ]`)
    assert.equal(matches, 1)
    assert.match(found, /web_fetch/)
  },

  async 'a web page becomes Markdown'(workspace) {
    const url = await workspace.serve((_, response) =>
      response.writeHead(200, { 'content-type': 'text/html' }).end('<h1>Title</h1>'),
    )
    workspace.configure({ 'web-fetch': { config: { allowPrivate: [new URL(url).host] } } })
    const page = await workspace.run(`return tools.web_fetch({ url: '${url}' })`, ['--mode', 'full-access'])
    assert.match(page.content, /# Title/)
  },

  async 'an OpenAPI document in YAML is parsed and called'(workspace) {
    const url = await workspace.serve((request, response) => response.end(request.url))
    workspace.write('api.yaml', `openapi: 3.1.0\nservers: [{ url: '${url}' }]\npaths: { /pets: { get: {} } }\n`)
    const flags = ['--mode', 'full-access', '--openapi', 'shop=api.yaml']
    assert.equal(await workspace.run('return tools.shop.get_pets({})', flags), '/pets')
  },

  async 'an MCP server is added, listed and removed, and a list in TOML is read'(workspace) {
    const url = await workspace.serve((_, response) => response.writeHead(401).end())
    await workspace.dsh(['mcp', 'add', 'tracker', url])
    workspace.write('config.toml', '[mcp_servers.codex]\ncommand = "x"\nenabled = false\n')
    const listed = await workspace.dsh(['mcp', 'list', '--mcp-config', 'config.toml'])
    assert.match(listed, /dsh mcp login tracker.*codex.*disabled/s)
    assert.match(await workspace.dsh(['mcp', 'remove', 'tracker']), /Removed/)
  },

  async 'a sign-in to an MCP server reaches its authorisation server'(workspace) {
    const url = await workspace.serve((request, response) =>
      request.url === '/register' ? response.writeHead(403).end('No new clients.') : response.writeHead(404).end(),
    )
    await workspace.dsh(['mcp', 'add', 'tracker', url])
    assert.match(await workspace.failure(['mcp', 'login', 'tracker', '--no-open']), /No new clients/)
    assert.match(await workspace.dsh(['mcp', 'logout', 'tracker']), /no OAuth tokens/)
  },

  async 'a language server answers'(workspace) {
    const command = join(workspace.modules, '.bin/tsc')
    // The sandbox has a temporary folder of its own, in which the install is missing.
    const ts = { command, args: ['--lsp', '--stdio'], extensions: ['.ts'], sandbox: false }
    workspace.configure({ lsp: { config: { servers: { ts } } } })
    workspace.write('a.ts', 'export const count: number = 1\n')
    const code = `return tools.lsp.hover({ file_path: 'a.ts', line: 1, symbol: 'count' })`
    assert.match((await workspace.run(code, ['--mode', 'full-access'])).text, /count: number/)
  },

  async 'YAML, TOML, CSV and sh load'(workspace) {
    const code = "return [YAML.parse('a: 1'), TOML.parse('a = 1'), CSV.parse('a\\n1'), sh`ls`]"
    assert.deepEqual(await workspace.run(code), [{ a: 1 }, { a: 1 }, [{ a: '1' }], 'ls'])
  },

  async 'llm judges its schema before any request'(workspace) {
    const code = `return tools.llm({ prompt: 'a', schema: { type: 'whole' } }).catch((error) => error.message)`
    assert.match(await workspace.run(code), /not a JSON Schema/)
  },

  async 'QuickJS runs a program that uses the web globals'(workspace) {
    const code = `console.log(new Map([[1, 2]])); return new URL('b', 'file:///a/').pathname`
    assert.equal(await workspace.run(code, ['--engine', 'quickjs']), '/a/b')
  },
}
