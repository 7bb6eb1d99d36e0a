import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { stringify } from 'yaml'
import { type Place, place } from './place.ts'

export const key = { DEEPSEEK_API_KEY: 'made-up-key-5d1c' }
export const namesOf = (count: number) => Array.from({ length: count }, (_, n) => `t${n}`)

/** A batch file `b.yaml`, and for each task a folder of its name with an empty `effects`. */
export function batchOf(defaults: object, tasks: (string | { name: string; [more: string]: unknown })[]) {
  const here = place()
  const whole = tasks.map((task) => (typeof task === 'string' ? { name: task } : task))
  for (const { name } of whole) here.write(`${name}/effects`, '')
  const rewrite = (others: object) =>
    here.write('b.yaml', stringify({ ...others, tasks: whole.map((task) => ({ workspace: task.name, ...task })) }))
  rewrite(defaults)
  return { ...here, rewrite }
}

/** A line of a program that adds to `effects`, so that a repetition shows. */
export const effect = (text: string) =>
  `await tools.write({ file_path: 'effects', content: (await tools.read({ file_path: 'effects' })).content + '${text}' })\n`

/** A line of a program that waits until the test has made the file `go` in its workspace. */
export const waitForGo = `while (!(await tools.glob({ pattern: 'go' })).paths.length) await new Promise((go) => setTimeout(go, 200))\n`

/** Commits a folder, and gives its URL. */
export function repository(here: Place, name: string) {
  const cwd = join(here.cwd, name)
  fs.mkdirSync(cwd, { recursive: true })
  const script = 'git init -q -b main && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm first'
  execFileSync('sh', ['-c', script], { cwd })
  return `file://${cwd}`
}
