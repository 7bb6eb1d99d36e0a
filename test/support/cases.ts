import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { open } from './harness.ts'
import { hasSandbox, place, shop } from './place.ts'

export const folder = join(import.meta.dirname, '../fixtures/cases')

/** Declares a test for each model-written program in a file of fixtures/cases. They go through the whole pipeline. */
export function describeCases(file: string) {
  describe(file, () => {
    for (const { name, code, files, mode = 'full-access', flags = [], env = {}, expect: wanted } of JSON.parse(
      readFileSync(join(folder, file), 'utf8'),
    )) {
      test.skipIf(!hasSandbox && mode !== 'full-access' && code.includes('tools.bash'))(name, async () => {
        for (const [key, value] of Object.entries<string>(env)) vi.stubEnv(key, value)
        onTestFinished(() => void vi.unstubAllEnvs())
        const here = place(files, shop)
        const timeout = flags.includes('--timeout') ? Number(flags[flags.indexOf('--timeout') + 1]) : undefined
        const { ok, value, logs, error } = await (await open(here, { mode, timeout })).run(code)
        expect(ok, error?.message).toBe(!wanted.error)
        if ('value' in wanted) expect(value).toEqual(wanted.value)
        if (wanted.logs) expect(logs).toEqual(wanted.logs)
        if (wanted.error?.kind) expect([wanted.error.kind].flat()).toContain(error?.kind)
        if (wanted.error?.line) expect(error?.line).toBe(wanted.error.line)
        if (wanted.error?.mentions) expect(error?.message).toMatch(new RegExp(wanted.error.mentions, 'i'))
        for (const [path, content] of Object.entries<{ base64?: string } | null>(wanted.files ?? {})) {
          expect(here.read(path, content?.base64 ? 'base64' : 'utf8')).toBe(content?.base64 ?? content)
        }
      })
    }
  })
}
