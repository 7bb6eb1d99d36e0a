import fs from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { profileSettings, wrapForMac } from '../../providers/sandbox/macos.ts'
import { hasSandbox, installed, place, root } from '../support/place.ts'
import { guarded } from '../support/policy.ts'

/** Opens a session whose bwrap is a script that imitates another machine's refusal. */
function withBubblewrap(script: string) {
  const here = place({ '.env': 'KEY=1' })
  fs.chmodSync(here.write('../bin/bwrap', `#!/bin/sh\n${script}\nexec ${installed('bwrap')} "$@"\n`), 0o755)
  vi.stubEnv('PATH', `${join(here.cwd, '../bin')}:${process.env.PATH}`)
  onTestFinished(() => void vi.unstubAllEnvs())
  return guarded(here)
}

test("AppArmor's refusal comes with the steps that mend it", async () => {
  const { harness } = await withBubblewrap(
    "echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1",
  )
  expect(await harness.service('sandbox').problem()).toMatch(
    /bin\/bwrap" flags=\(unconfined\) \{\n {2}userns,.*apparmor_parser -r/s,
  )
})

test.runIf(hasSandbox)('where --proc is refused, the sandbox stays and other environments are closed', async () => {
  const refusal = 'echo "bwrap: Can\'t mount proc on /newroot/proc: Operation not permitted" >&2; exit 1'
  const { bash, harness, warnings, questions } = await withBubblewrap(`case " $* " in *" --proc "*) ${refusal};; esac`)
  expect((await bash('echo a >/dev/stderr')).stderr).toBe('a\n')
  expect((await bash(`cat /proc/${process.pid}/environ .env`)).stdout).toBe('')
  expect(await harness.service('sandbox').trial?.()).toBeUndefined()
  expect([warnings, questions]).toEqual([[expect.stringContaining('/proc')], []])
})

const confinement = { writable: ['/w/[id]'], protected: ['/w/[id]/.dsh'], hidden: ['/w/[id]/.env'], network: false }
const mac = { scratch: '/private/var/s', visible: ['/w/[id]'], hostLoopback: false }

test('macOS gets the confinement as literal paths, with no network', () => {
  expect(profileSettings(confinement, mac)).toMatchObject({
    needsNetworkRestriction: true,
    allowLocalBinding: false,
    readConfig: { literalDenyOnly: ['/w/[id]/.env'] },
    writeConfig: {
      literalAllowOnly: ['/private/var/s/tmp', '/private/tmp', '/w/[id]'],
      literalDenyWithinAllow: ['/w/[id]/.dsh', '/w/[id]/.env'],
    },
  })
  const readOnly = profileSettings({ ...confinement, writable: [] }, { ...mac, visible: ['/private/tmp/w'] })
  expect(readOnly.writeConfig.literalAllowOnly).toEqual(['/private/var/s/tmp'])
})

test.runIf(fs.existsSync(join(root, 'node_modules/@anthropic-ai/sandbox-runtime')))(
  'sandbox-runtime makes a profile of them',
  async () => {
    const script = (await wrapForMac({ argv: ['true'], cwd: '/' }, confinement, mac)).argv[2]
    expect(script).toMatch(/^exec \/usr\/bin\/env .*sandbox-exec -p .*\(deny default/s)
    expect(script).toMatch(/\(deny file-read\*\s+\(subpath "\/w\/\[id\]\/\.env"\)/)
    expect(script).toContain('.dsh')
    expect(script).not.toContain('(allow network*)')
  },
)
