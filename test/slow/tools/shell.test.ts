import { spawnSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { hasSandbox, place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

for (const mode of ['full-access', 'workspace-write', 'read-only'] as const) {
  describe.skipIf(mode !== 'full-access' && !hasSandbox)(`in ${mode} (confined modes need bubblewrap)`, () => {
    test('a command has no stdin, and its exit code is a result', async () => {
      const { bash } = await guarded(place({ 'a b/f': 'x' }), { mode })
      expect(await bash('cat; cat f; echo é >&2; exit 3', { workdir: 'a b' })).toEqual({
        exitCode: 3,
        stdout: 'x',
        stderr: 'é\n',
        timedOut: false,
      })
      await expect(bash('ls', { workdir: 'nowhere' })).rejects.toThrow('not a folder')
    })

    test('no model key is in the environment, under any name', async () => {
      const key = 'made-up-key-77aa'
      const variables = { OPENAI_API_KEY: key, COPY: `Bearer ${key}`, GEMINI_API_KEY: 'x', KEPT: 'yes' }
      for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value)
      onTestFinished(() => void vi.unstubAllEnvs())
      const { stdout } = await (await guarded(place(), { mode })).bash('env')
      expect(stdout).toContain('KEPT=yes')
      expect(stdout).not.toMatch(/API_KEY|COPY/)
    })

    if (mode === 'read-only') return

    test('a timeout kills the whole group', async () => {
      const name = randomUUID()
      const { bash } = await guarded(place(), { mode })
      expect(await bash(`(exec -a ${name} sleep 100) & wait`, { timeoutMs: 300 })).toMatchObject({
        timedOut: true,
        exitCode: null,
      })
      await expect.poll(() => spawnSync('ps', ['-eo', 'args']).stdout.includes(name)).toBe(false)
    })

    // Each child would hold the pipe for as long as the call waited for it.
    test.each([
      'sleep 100',
      'while echo more; do sleep 0.02; done',
      `setsid sh -c 'while echo more; do sleep 0.02; done'`,
    ])('the call returns although `%s &` holds its output', async (child) => {
      const { bash } = await guarded(place(), { mode })
      expect(await bash(`${child} & sleep 0.05; echo hi`)).toMatchObject({
        exitCode: 0,
        stdout: expect.stringContaining('hi\n'),
      })
    })
  })
}
