import { fullName } from '../../../base/calls.ts'
import { brief } from '../../../base/text.ts'
import { dumpConfig } from '../../../presets/dump.ts'
import { plain, plainJson } from '../../render/plain.ts'
import { painter, print } from '../../render/style.ts'
import { type Flags, withSession } from './shared.ts'

export async function sdk(flags: Flags & { prompt?: boolean; write?: boolean; watch?: boolean }): Promise<number> {
  if (flags.write || flags.watch) return (await import('./write-sdk.ts')).writeSdk(flags)
  return withSession({ ...flags, inspectOnly: true }, async ({ agent, harness }) => {
    const tools = harness.service('tools')
    await tools.refresh(agent)
    print(
      plain(
        (await (flags.prompt ? harness.service('prompt').assemble(agent) : tools.declare(tools.list(agent)))).trimEnd(),
      ),
    )
    return 0
  })
}

export function listTools(flags: Flags): Promise<number> {
  return withSession({ ...flags, inspectOnly: true }, async ({ agent, harness }) => {
    const registry = harness.service('tools')
    await registry.refresh(agent)
    const tools = registry
      .list(agent)
      .filter((tool) => !tool.modelOnly)
      .map((tool) => ({ name: fullName(tool), readOnly: Boolean(tool.readOnly), description: tool.description }))
    const paint = painter(process.stdout)
    const width = Math.min(
      40,
      tools.reduce((widest, { name }) => Math.max(widest, name.length), 0),
    )
    const line = ({ name, readOnly, description }: (typeof tools)[number]): string =>
      `${paint(name.padEnd(width), 'bold')}  ${paint(readOnly ? 'reads' : 'acts ', 'dim')}  ${paint(brief(description, 90))}`
    print(flags.json ? plainJson(tools) : tools.map(line).join('\n'))
    return 0
  })
}

export async function showConfig(flags: Flags): Promise<number> {
  const rows = await dumpConfig(flags)
  const { stringify } = await import('yaml')
  // The layers are comments, so that the output is itself a valid patch.
  const entry = ([id, { layers, ...row }]: [string, (typeof rows)[string]]): string =>
    stringify({ [id]: row }).replace('\n', () => ` # ${layers.join(', then ')}\n`)
  print(flags.json ? plainJson(rows) : plain(Object.entries(rows).map(entry).join('').trimEnd()))
  return 0
}
