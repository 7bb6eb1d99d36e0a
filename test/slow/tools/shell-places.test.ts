import { randomUUID } from 'node:crypto'
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { open } from '../../support/harness.ts'
import { hasSandbox, place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

describe.runIf(hasSandbox)('in a sandbox', () => {
  test.each(['read-only', 'workspace-write', 'full-access'] as const)('streams open by name in %s', async (mode) => {
    const { bash } = await guarded(place(), { mode })
    const command =
      'echo 1; echo 2 >/dev/stdout; echo a >&2; echo b >/dev/stderr; echo 3 | tee /dev/stderr; cat /dev/stdin'
    expect(await bash(command)).toMatchObject({ exitCode: 0, stdout: '1\n2\n3\n', stderr: 'a\nb\n3\n' })
  })

  test('workdir may be a folder of the private /tmp', async () => {
    const { bash, value } = await guarded(place())
    const workdir = `/tmp/${randomUUID()}`
    await bash(`mkdir ${workdir}; echo a >${workdir}/a`)
    expect((await value('bash', { command: 'pwd; cat a', workdir })).stdout).toBe(`${workdir}\na\n`)
  })

  test('a write to the private /tmp is among the effects of a program that fails', async () => {
    const { report } = await open(place())
    const file = `/tmp/${randomUUID()}`
    const { report: text } = await report(`await tools.write({ file_path: '${file}', content: '' }); throw new Error()`)
    expect(text).toContain(`line 1: write ${file}`)
  })

  test.each(['rule', 'saved approval'])("a new file that a %s names is written in the host's /tmp", async (kind) => {
    const here = place()
    const file = `/tmp/${randomUUID()}`
    onTestFinished(() => fs.rmSync(file, { force: true }))
    const saved = [{ workspace: here.cwd, tool: 'write', path: file }]
    if (kind !== 'rule') here.write('../home/approvals.json', JSON.stringify(saved))
    const { value } = await guarded(here, { policy: { allow: kind === 'rule' ? [{ tool: 'write', path: file }] : [] } })
    await value('write', { file_path: file, content: 'kept' })
    expect(fs.readFileSync(file, 'utf8')).toBe('kept')
  })

  test('file tools share the private /tmp, and nothing in it leads to the host unasked', async () => {
    const here = place({ '.env': 'KEY=1', '../outside.txt': 'host' })
    const { bash, value, verdict, questions, logged } = await guarded(here)
    const folder = `/tmp/${randomUUID()}`
    await value('write', { file_path: `${folder}/a.txt`, content: 'one\n' })
    await bash(
      `cd ${folder}; echo two >>a.txt; ln -s ${folder}/a.txt same; ln -s ${here.cwd}/.env secret; ln -s /etc etc`,
    )
    await value('edit', { file_path: `${folder}/a.txt`, old_string: 'two', new_string: '2' })
    expect(await value('read', { file_path: `${folder}/same` })).toMatchObject({
      path: `${folder}/a.txt`,
      content: 'one\n2\n',
    })
    expect((await value('glob', { pattern: `${folder}/*.txt` })).paths).toEqual([`${folder}/a.txt`])
    expect((await value('grep', { pattern: '2', path: folder })).matches).toEqual([
      { path: `${folder}/a.txt`, line: 2, text: '2' },
    ])
    expect([questions, logged('file/change'), fs.existsSync(folder)]).toEqual([[], [], false])

    for (const file_path of [`${folder}/secret`, `${folder}/etc/hosts`, join(here.cwd, '../outside.txt')])
      expect(await verdict('read', { file_path }), file_path).toBe('ask')
    expect(await verdict('write', { file_path: join(here.cwd, '../new.txt'), content: '' })).toBe('ask')
    await value('write', { file_path: join(here.cwd, 'own.txt'), content: 'own' })
    expect(here.read('own.txt')).toBe('own')
  })

  test('a refusal gets a note on either stream, and a printed log gets none', async () => {
    const { report } = await guarded(place({ log: 'touch: x: Read-only file system\n', '.env': 'KEY=1' }))
    const told = async (code: string) => /The sandbox (may|hides)/.test(JSON.stringify(await report(code)))
    const run = (command: string) => told(`await tools.bash({ command: ${JSON.stringify(command)} })`)
    for (const command of ['touch /usr/x 2>&1', 'touch /usr/x 2>&1 | tail -1', 'cat .env 2>&1'])
      expect(await run(command), command).toBe(true)
    for (const command of ['cat log', 'cat log 2>&1 | tail', 'cat log; false'])
      expect(await run(command), command).toBe(false)
    const job = `const { id } = await tools.job_start({ command: 'touch /usr/x 2>&1' })`
    expect(await told(`${job}; await tools.job_output({ id, waitMs: 9000 })`)).toBe(true)
  })
})
