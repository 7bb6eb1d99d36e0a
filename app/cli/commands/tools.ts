import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { fullName } from '../../../base/calls.ts'
import { didYouMean } from '../../../base/nearest.ts'
import { plural } from '../../../base/text.ts'
import { DshError, messageOf } from '../../../kernel/index.ts'
import { openSession } from '../../../presets/open-session.ts'
import type { Harness } from '../../../seams/harness.ts'
import type { Tool } from '../../../seams/tools.ts'
import type { SessionController } from '../../../session/controller.ts'
import { askAtTerminal } from '../../render/ask.ts'
import { plain, plainJson } from '../../render/plain.ts'
import { painter, print, warn } from '../../render/style.ts'
import { showToolProgress } from '../../render/tool-progress.ts'
import { type Flags, interruption, readInput, withSession } from './shared.ts'

/** Makes the call from a program of one line, so that it passes policy and is logged as any other is. */
export async function callTool(name: string, given: string | undefined, flags: Flags): Promise<number> {
  const json = given === '-' ? await readInput('-') : (given ?? '{}')
  assertJson(json, name)
  return withSession(flags, async (session) => {
    const signal = interruption(session)
    const tool = await findTool(session, name, signal)
    askAtTerminal(session)
    showToolProgress(session.harness)
    const path = [tool.namespace ?? [], tool.name].flat().map((part) => `[${JSON.stringify(part)}]`)
    const code = `return await tools${path.join('')}(JSON.parse(texts[0]))`
    const { outcome } = await session.run({ code, texts: [json], description: `Call ${name}` }, { signal })
    if (flags.json) print(plainJson(outcome))
    else if (outcome.error) warn(outcome.error.message.replace(/^ToolCallError from .*?: /, ''))
    else print(plainJson(outcome.value ?? null, 2))
    return outcome.ok ? 0 : signal.aborted ? 130 : 1
  })
}

function assertJson(json: string, name: string): void {
  try {
    JSON.parse(json)
  } catch (error) {
    const example = `dsh tools call ${name} '{"key": "value"}'`
    throw new DshError('usage', `The arguments are not JSON: ${messageOf(error)}\nQuote them, as in: ${example}`)
  }
}

async function findTool({ agent, harness }: SessionController, name: string, signal: AbortSignal): Promise<Tool> {
  const registry = harness.service('tools')
  await registry.refresh(agent, signal)
  const tools = registry.list(agent).filter(({ modelOnly }) => !modelOnly)
  const tool = tools.find((each) => fullName(each) === name)
  if (!tool) {
    const hint = didYouMean(name, tools.map(fullName)) || ' To list them: dsh tools'
    throw new DshError('usage', `There is no tool ${name}.${hint}`)
  }
  // The last good version would pass for the one that its author means to try.
  if (tool.definedIn && harness.service('modules').problems.has(tool.definedIn))
    throw new DshError('tool-stale', `${name} was not called, because its file does not load as it is.`)
  return tool
}

export async function checkTools(flags: Flags): Promise<number> {
  const warnings: string[] = []
  const session = await openSession({ ...flags, inspectOnly: true, onWarning: (text) => void warnings.push(text) })
  try {
    const { agent, harness } = session
    await harness.service('tools').refresh(agent, interruption())
    const problems = [...presentProblems(harness), ...uncheckedFolders(harness)]
    const tools = harness
      .service('tools')
      .list(agent)
      .filter(({ modelOnly }) => !modelOnly)
    const others = [...new Set(warnings)].filter((text) => !problems.includes(text))
    const paint = painter(process.stdout)
    if (flags.json) print(plainJson({ ok: problems.length === 0, tools: tools.length, problems, warnings: others }))
    else {
      for (const text of others) warn(text)
      for (const text of problems) print(`${paint('✗', 'red')} ${plain(text)}`)
      if (problems.length === 0) print(`${paint('✓', 'green')} ${plural(tools.length, 'tool')}, and none is broken`)
    }
    return problems.length > 0 ? 1 : 0
  } finally {
    await session.close()
  }
}

/** What does not load as it is: tool files, saved programs, plugins and servers. Refresh the tools first. */
export function presentProblems({ ctx }: Harness): string[] {
  const problems: string[] = []
  ctx.emit('problems/present', problems)
  return [...new Set(problems)]
}

/** A fresh checkout in CI is not trusted, and a check that loaded nothing must not pass. */
function uncheckedFolders({ environment }: Harness): string[] {
  return environment.projects
    .flatMap(({ folder, trusted }) => (trusted ? [] : [join(folder, '.dsh/tools'), join(folder, '.dsh/programs')]))
    .filter((folder) => existsSync(folder))
    .map((folder) => `${folder} was not checked, because it is not trusted. Pass --trust, or run dsh trust.`)
}
