import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { print } from '../../render/style.ts'
import { setUpPluginsAndPrograms, setUpTools } from '../editor-files.ts'
import { type Flags, interruption, withSession } from './shared.ts'

const savedProgramGlobals = '/** The arguments of a saved program. */\ndeclare const args: any\n'

export function writeSdk(flags: Flags & { watch?: boolean }): Promise<number> {
  const options = { ...flags, inspectOnly: true, ...(flags.watch && { profile: 'mcp' }) }
  return withSession(options, async ({ agent, harness }) => {
    const folder = join(harness.environment.cwd, '.dsh')
    async function write(): Promise<void> {
      const tools = harness.service('tools')
      const declarations = await tools.declare(tools.list(agent))
      const globals = harness.service('codeRuntime').globals + savedProgramGlobals
      mkdirSync(folder, { recursive: true })
      writeFileSync(join(folder, 'sdk.d.ts'), `// Written by: dsh sdk --write\n${declarations}\n${globals}`)
      setUpTools(folder)
      setUpPluginsAndPrograms(folder)
      print('.dsh/sdk.d.ts')
    }
    await harness.service('tools').refresh(agent)
    await write()
    harness.ctx.on('tools/changed', () => (flags.watch ? write() : undefined))
    if (flags.watch) await new Promise((stop) => interruption().addEventListener('abort', stop))
    return 0
  })
}
