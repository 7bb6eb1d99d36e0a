// How long a saved tool file takes to reach the SDK. The first save also creates the folder.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { cli, scratch } from './measure.mjs'

const { cwd, env } = scratch()
const child = spawn(process.execPath, [cli, 'sdk', '--watch', '--trust'], { cwd, env })
await once(child.stdout, 'data')
await setTimeout(3000)
const times = []
for (let n = 0; n < 10; n++) {
  const start = performance.now()
  mkdirSync(join(cwd, '.dsh/tools'), { recursive: true })
  writeFileSync(
    join(cwd, '.dsh/tools/t.ts'),
    `import { z } from 'dsh-code'\nexport default { name: 'tool${n}', description: '', input: z.object({}), run() {} }`,
  )
  while (!readFileSync(join(cwd, '.dsh/sdk.d.ts'), 'utf8').includes(`tool${n}`)) await setTimeout(2)
  times.push(Math.round(performance.now() - start))
  await setTimeout(200)
}
child.kill()
await once(child, 'exit')
console.log(`Save to SDK, ms: ${times.join(' ')}`)
