import { expect, test } from 'vitest'
import { chatServer } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'

const noisy = `import { execSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeSync } from 'node:fs'
import { defineTool, z } from 'dsh-code'
console.log('at import')
export default defineTool({ name: 'noisy', description: 'Prints.', input: z.object({}), async run() {
  console.log('by console')
  process.stdout.write('by stream\\n')
  writeSync(1, 'by descriptor\\n')
  execSync('echo by child', { stdio: 'inherit' })
  await once(spawn('echo', ['by later child'], { stdio: ['ignore', 'inherit', 'inherit'] }), 'exit')
  return 7
} })`
const printed = 'at import\nby console\nby stream\nby descriptor\nby child\nby later child\n'

test('whatever a tool prints goes to stderr, so JSON and the answer on stdout stay whole', async () => {
  const here = place({ '../home/tools/noisy.ts': noisy })
  const run = await here.dsh(['run', '-', '--json'], { input: 'return tools.noisy({})' })
  expect(JSON.parse(run.stdout).value).toBe(7)
  expect(run.stderr).toContain(printed)

  const { flags, env } = await chatServer([{ code: 'return tools.noisy({})' }, 'Seven.'])
  expect((await here.dsh([...flags, 'Go on'], { env })).stdout).toBe('Seven.\n')
})
