import { homedir } from 'node:os'
import { join } from 'node:path'
import { unusedHooks } from '../../../presets/other-agents-files.ts'
import type { SetupEntry } from '../../../seams/environment.ts'
import type { Harness } from '../../../seams/harness.ts'

type Finding = { name: string; status: 'ok' | 'warning'; text: string }

/** For `doctor`: the instructions, skills, commands, subagents and hooks that were loaded, and what was left out. */
export async function loadedFiles({ ctx, service, environment }: Harness, warnings: Set<string>): Promise<Finding[]> {
  const agent = await service('agents').create(service('sessions').create())
  const entries: SetupEntry[] = []
  try {
    await service('tools').refresh(agent)
    await ctx.parallel('commands/refresh', agent)
    await ctx.parallel('setup/list', entries, agent)
  } finally {
    await agent.dispose()
  }
  const leftOut = [
    ...entries.map(({ ignored }) => ignored),
    ...[...warnings].filter((text) => /^\S.*(\.md|hooks\.json)(: | is (skipped|left out|cut))/i.test(text)),
    unusedHooks(homedir(), '.claude/settings.json', join(environment.home, 'hooks.json')),
  ]
  return [
    ...entries.map(
      ({ kind, name, file }): Finding => ({ name: kind, status: 'ok', text: name ? `${name} from ${file}` : file }),
    ),
    ...[...new Set(leftOut)].flatMap((text): Finding[] => (text ? [{ name: 'ignored', status: 'warning', text }] : [])),
  ]
}
