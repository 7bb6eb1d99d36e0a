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
import { z } from 'zod'
import { isInside } from '../../base/paths.ts'
import { ifHostDies } from '../../base/watchdog.ts'
import { definePlugin } from '../../kernel/index.ts'
import type { Sandbox } from '../../seams/subprocess.ts'
import { bubblewrap } from './bubblewrap.ts'
import { withCaches } from './caches.ts'
import { sweepStandIns } from './git/stand-ins.ts'
import { canMountLinks } from './link-mounts.ts'
import { type MacPlace, wrapForMac } from './macos.ts'
import { withSessionNetworks } from './network/index.ts'
import { sweep } from './placeholders.ts'
import { SessionTmp } from './private-tmp.ts'
import { type Probed, probeBubblewrap, probeMac, sharedProcWarning } from './probe.ts'
import { watchForReplacement } from './replacements.ts'
import { runTrial } from './trial.ts'

export default definePlugin({
  name: 'sandbox',
  inject: ['environment', 'subprocess'],
  config: z.strictObject({
    /** macOS cannot give commands a loopback of their own. This opens the host's to them. */
    macLoopback: z.boolean().default(false),
  }),
  apply(ctx, { macLoopback }) {
    const { cwd, home, projects, variables, addedFolders = [] } = ctx.environment
    for (const folder of [...projects.map((project) => project.folder), ...addedFolders])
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
    let probed: Promise<Probed> | undefined
    const visible = [...toolchains, ...repository, ...addedFolders, cwd]
    const tmp = new SessionTmp(() => join(makeScratch(), 'tmp'))
    tmp.noteMounts(visible)
    const macPlace = (): MacPlace => ({ scratch: dirname(tmp.folder), visible, hostLoopback: macLoopback })

    function makeScratch(): string {
      const folder = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-sandbox-')))
      mkdirSync(join(folder, 'tmp'))
      const cancel = ifHostDies(['rm', '-rf', folder])
      ctx.effect(() => () => rm(folder, { recursive: true, force: true }).then(cancel, () => {}))
      return folder
    }

    async function probe(): Promise<Probed> {
      if (process.platform === 'darwin') {
        const closed = { writable: [], protected: [], hidden: [home], network: false }
        return probeMac(ctx.subprocess, (argv) => wrapForMac({ argv, cwd: '/' }, closed, macPlace()))
      }
      const found = await probeBubblewrap(ctx.subprocess, variables.PATH)
      if (found.sharesProc) ctx.emit('warning', sharedProcWarning)
      return found
    }
    const probeOnce = (): Promise<Probed> => (probed ??= probe())

    const sandbox: Sandbox = {
      tmp,
      problem: async () => (await probeOnce()).problem,
      trial: () => runTrial(sandbox, ctx.subprocess),
      savesGitSettings: () => process.platform === 'linux' && canMountLinks(dirname(tmp.folder)),
      async confine(command, confinement) {
        const { sharesProc } = await probeOnce()
        tmp.noteMounts(confinement.writable)
        const {
          argv,
          env,
          release,
          covered = [],
        } = process.platform === 'darwin'
          ? await wrapForMac(command, confinement, macPlace())
          : bubblewrap(
              { ...command, cwd: tmp.nameOf(command.cwd) },
              confinement,
              dirname(tmp.folder),
              visible,
              sharesProc,
            )
        return {
          command: { ...command, argv, env: { ...command.env, ...env } },
          release,
          watch: (report) => watchForReplacement(covered, report),
        }
      },
    }
    ctx.provide('sandbox', withSessionNetworks(ctx, withCaches(ctx.environment, sandbox)))
  },
})
