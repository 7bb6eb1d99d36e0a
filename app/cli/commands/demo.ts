import { cpSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { runCodeName } from '../../../base/calls.ts'
import { distFile } from '../../../base/dist.ts'
import { definePlugin } from '../../../kernel/index.ts'
import type { ModelRequest, Reply } from '../../../seams/llm.ts'
import { painter, print } from '../../render/style.ts'
import { audit } from './audit.ts'
import { type Flags, withSession } from './shared.ts'
import { work } from './task.ts'

const task = 'Rename calcTotal to cartTotal everywhere, and run the tests.'

const code = `const { matches } = await tools.grep({ pattern: 'calcTotal' })
const paths = [...new Set(matches.map((m) => m.path))]
for (const file_path of paths) {
  await tools.edit({ file_path, old_string: 'calcTotal', new_string: 'cartTotal', replace_all: true })
}
const tests = await tools.bash({ command: 'node check.js' })
if (tests.exitCode !== 0) return tests
finish(\`Renamed it in \${paths.length} files. \${tests.stdout.trim()}.\`)`

/** Sends the program. A second request comes only if the program's answer was held back. */
function scriptedReply({ messages }: ModelRequest): Reply {
  const result = messages.findLast((message) => message.role === 'tool')
  if (result)
    return { text: `The program did not finish the task:\n${result.text}`, reasoning: '', calls: [], finish: 'stop' }
  const args = JSON.stringify({ code, description: 'Rename calcTotal and run the tests' })
  return { text: '', reasoning: '', calls: [{ id: 'demo', name: runCodeName, args }], finish: 'calls' }
}

const scripted = definePlugin({
  name: 'scripted-model',
  inject: ['llm'],
  apply: (ctx) =>
    ctx.llm.register(ctx, 'scripted', { assertReady() {}, stream: async (_, request) => scriptedReply(request) }),
})

export async function demo({ engine, json }: Flags): Promise<number> {
  const paint = painter(process.stdout)
  const scratch = mkdtempSync(join(tmpdir(), 'dsh-demo-'))
  const flags: Flags = { cwd: join(scratch, 'shop'), home: join(scratch, 'home'), model: 'scripted/demo', engine, json }
  const say = (text: string): void => void (json || print(text))
  try {
    cpSync(distFile('../examples/shop'), join(scratch, 'shop'), { recursive: true })
    say(
      `${paint('The model in this demo is scripted.', 'yellow')} Everything else is real, and runs on a scratch copy of examples/shop.`,
    )
    const exitCode = await withSession({ ...flags, plugins: [scripted] }, async (session) => {
      const { agent, harness } = session
      // The one command is ours, so the demo need not stop to ask where there is no sandbox.
      const confined = !(await harness.service('sandbox').problem())
      if (!confined) agent.mode = 'full-access'
      say(
        `Engine: ${harness.service('codeRuntime').engine}. Shell sandbox: ${confined ? 'on' : 'not available here (see dsh doctor)'}.\n\nTask: ${task}\n`,
      )
      return work(session, { text: task }, flags)
    })
    say(`\n${paint('$ dsh audit', 'dim')}`)
    return exitCode || (await audit(undefined, flags))
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}
