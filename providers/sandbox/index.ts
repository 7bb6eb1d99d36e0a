// How the sandbox works.
//
// Policy decides what a command may touch, and describes that as a Confinement. This plugin enforces it by wrapping the
// command in the system's own sandbox: bubblewrap on Linux, and Seatbelt (sandbox-exec) on macOS. On Linux, `npm test`
// in the workspace /w becomes roughly:
//
//   bwrap --unshare-all --ro-bind / /      no network, and everything is read-only,
//         --bind SCRATCH/tmp /tmp          except a private /tmp
//         --bind /w /w                     and the workspace,
//         --ro-bind /w/.dsh /w/.dsh        in which the protected paths are read-only again
//         -- npm test
//
// A mount needs a path that exists, so a protected path that is missing gets a placeholder while the command runs
// (guards.ts). `problem()` tries the sandbox once, and says why it cannot be used if it does not start.
import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { isInside } from '../../base/paths.ts'
import { collect } from '../../base/process-output.ts'
import { ifHostDies } from '../../base/watchdog.ts'
import { definePlugin } from '../../kernel/index.ts'
import type { Subprocess } from '../../seams/subprocess.ts'
import { bubblewrap, isolation } from './bubblewrap.ts'
import { sweepStandIns } from './git/stand-ins.ts'
import { canMountLinks } from './link-mounts.ts'
import { sweep } from './placeholders.ts'
import { watchForReplacement } from './replacements.ts'
import { seatbelt } from './seatbelt.ts'

export default definePlugin({
  name: 'sandbox',
  inject: ['environment', 'subprocess'],
  apply(ctx) {
    const { cwd, home, projects, variables } = ctx.environment
    for (const { folder } of projects)
      sweep(['.dsh', '.mcp.json', '.git', '.git/hooks'].map((name) => join(folder, name)))
    sweepStandIns(
      projects.flatMap(({ folder }) => ['commondir', 'config.worktree'].map((name) => join(folder, '.git', name))),
    )
    // A toolchain that is installed under /tmp has to show through the private one.
    const toolchains = (variables.PATH ?? '')
      .split(':')
      .filter((folder) => /^\/(tmp|run)\//.test(folder))
      .map((folder) => (/^\/\w+\/.+\/bin$/.test(folder) && !isInside(dirname(folder), home) ? dirname(folder) : folder))
    // So does the rest of a repository there, or git would take its files for deleted.
    const repository = projects
      .map(({ folder }) => folder)
      .filter((folder) => folder !== cwd && folder.startsWith('/tmp/'))
      .slice(0, 1)
    let probed: Promise<string | undefined> | undefined
    let scratch: string | undefined

    function makeScratch(): string {
      const folder = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-sandbox-')))
      mkdirSync(join(folder, 'tmp'))
      const cancel = ifHostDies(['rm', '-rf', folder])
      ctx.effect(() => () => rm(folder, { recursive: true, force: true }).then(cancel, () => {}))
      return folder
    }

    ctx.provide('sandbox', {
      problem: () => (probed ??= probe(ctx.subprocess)),
      savesGitSettings() {
        scratch ??= makeScratch()
        return process.platform === 'linux' && canMountLinks(scratch)
      },
      async confine(command, confinement) {
        scratch ??= makeScratch()
        const wrap = process.platform === 'darwin' ? seatbelt : bubblewrap
        const {
          argv,
          env,
          release,
          covered = [],
        } = wrap(command, confinement, scratch, [...toolchains, ...repository, cwd])
        return {
          command: { ...command, argv, env: { ...command.env, ...env } },
          release,
          watch: (report) => watchForReplacement(covered, report),
        }
      },
    })
  },
})

async function probe(subprocess: Subprocess): Promise<string | undefined> {
  const mac = process.platform === 'darwin'
  const argv = mac
    ? ['/usr/bin/sandbox-exec', '-p', '(version 1)(allow default)', '/usr/bin/true']
    : ['bwrap', ...isolation, '/bin/sh', '-c', ':']
  try {
    const { exitCode, stderr } = await collect(await subprocess.spawn({ argv, cwd: '/' }), { timeoutMs: 10_000 })
    if (exitCode === 0) return undefined
    const fix = mac ? 'Start dsh outside any other sandbox.' : 'bubblewrap needs user namespaces; allow them for it.'
    return `The sandbox does not start here (${stderr.toString().trim()}). ${fix}`
  } catch {
    return mac ? 'sandbox-exec is missing.' : 'There is no sandbox: install bubblewrap (apt install bubblewrap).'
  }
}
