import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { distFile } from '../../../base/dist.ts'
import { displayPath } from '../../../base/paths.ts'
import { DshError } from '../../../kernel/index.ts'
import { environmentOf } from '../../../presets/configure.ts'
import { plain } from '../../render/plain.ts'
import { print, warn } from '../../render/style.ts'
import { type Flags, interruption, withSession } from './shared.ts'

const template = (name: string): string => `import { defineTool, z } from 'dsh-code'

export default defineTool({
  name: '${name}',
  description: 'Count the words in a text.',
  input: z.object({ text: z.string() }),
  output: z.object({ words: z.number() }),
  // Remove this line if the tool changes anything.
  readOnly: true,
  // The second argument is { signal, tools }.
  run: ({ text }) => ({ words: text.split(/\\s+/).filter(Boolean).length }),
})
`

/** For editors only: dsh does not read it. One that exists is the user's. */
function offerTsconfig(folder: string, options: object, include: string[]): void {
  const base = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    target: 'es2023',
    module: 'preserve',
    moduleDetection: 'force',
    allowImportingTsExtensions: true,
  }
  const file = join(folder, 'tsconfig.json')
  if (!existsSync(file))
    writeFileSync(file, `${JSON.stringify({ compilerOptions: { ...base, ...options }, include }, null, 2)}\n`)
}

export function newTool(name: string, flags: Flags & { global?: boolean }): number {
  if (!/^[A-Za-z][\w-]{0,63}$/.test(name))
    throw new DshError('usage', `"${name}" cannot name a tool. Use a letter, then letters, digits, _ or -.`)
  const { cwd, home, trusted } = environmentOf(flags)
  const file = join(flags.global ? home : join(cwd, '.dsh'), 'tools', `${name}.ts`)
  if (existsSync(file)) throw new DshError('usage', `${file} exists, and was left as it is.`)
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, template(name))
  offerTsconfig(
    dirname(file),
    { lib: ['es2024', 'dom'], types: ['*'], paths: { 'dsh-code': [distFile('types/index.d.ts')] } },
    ['.'],
  )
  print(plain(displayPath(cwd, file)))
  if (!trusted && !flags.global) warn('It loads once you trust this workspace: dsh trust')
  return 0
}

export function writeSdk(flags: Flags & { watch?: boolean }): Promise<number> {
  return withSession({ ...flags, ...(flags.watch && { profile: 'mcp' }) }, async ({ agent, harness }) => {
    const folder = join(harness.environment.cwd, '.dsh')
    async function write(): Promise<void> {
      const tools = harness.service('tools')
      const text = `// Written by: dsh sdk --write\n${await tools.declare(tools.list(agent))}\n${harness.service('codeRuntime').globals}`
      mkdirSync(folder, { recursive: true })
      writeFileSync(join(folder, 'sdk.d.ts'), text)
      print('.dsh/sdk.d.ts')
    }
    await harness.service('tools').refresh(agent)
    await write()
    offerTsconfig(folder, { lib: ['es2024'], types: [] }, ['sdk.d.ts', '*.ts'])
    harness.ctx.on('tools/changed', () => (flags.watch ? write() : undefined))
    if (flags.watch) await new Promise((stop) => interruption().addEventListener('abort', stop))
    return 0
  })
}
