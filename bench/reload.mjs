// How long a saved tool file takes to reach the SDK. The first save also creates the folder.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'

const cwd = mkdtempSync(join(tmpdir(), 'dsh-bench-'))
const env = { PATH: process.env.PATH, HOME: cwd, DSH_HOME: join(cwd, 'home') }
const child = spawn(process.execPath, [join(import.meta.dirname, '../dist/cli.js'), 'sdk', '--watch', '--trust'], {
  cwd,
  env,
})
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
rmSync(cwd, { recursive: true })
console.log(`Save to SDK, ms: ${times.join(' ')}`)
