// No test sees this machine's keys, endpoints or home folder, or a process that an earlier file started.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll } from 'vitest'
import { stopPerFile } from './per-file.ts'
import { assertNoChildIsLeft } from './processes.ts'

for (const name of Object.keys(process.env))
  if (!/^(PATH|TMPDIR|NODE_ENV|VITEST\w*)$/.test(name)) delete process.env[name]
const home = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-user-')))
Object.assign(process.env, { HOME: home, LANG: 'C.UTF-8', NO_COLOR: '1' })
afterAll(async () => {
  await stopPerFile()
  rmSync(home, { recursive: true, force: true })
  await assertNoChildIsLeft()
}, 30_000)
