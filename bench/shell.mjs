// What recording for undo adds to shell commands, beside `git status` and a bare bubblewrap. Linux only.
import { execFileSync, execSync } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { boot } from '../dist/index.js'
import { figure, median, resultOf, scratch, table, timed, verdict } from './measure.mjs'

const rows = [['Work', 'Measured', 'Reference', 'Ratio', 'Target', '']]

function compare(title, measured, reference, most) {
  const ratio = measured / reference
  rows.push([title, figure(measured), figure(reference), `${figure(ratio)}×`, `${most}×`, verdict(ratio, most)])
}

async function medianMs(work) {
  const times = []
  while (times.length < 5) times.push((await timed(work)).ms)
  return median(times)
}

/** Committed files of about 2 kB, twenty to a folder, in a session that has run one command. */
async function repository(count) {
  const { cwd, home, env } = scratch()
  for (let index = 0; index < count; index++) {
    const name = `d${Math.floor(index / 400)}/e${Math.floor(index / 20)}/f${index}.txt`
    mkdirSync(dirname(join(cwd, name)), { recursive: true })
    writeFileSync(join(cwd, name), `${name}\n`.repeat(100))
  }
  const git = 'git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.com'
  execSync(`git init -q && git add -A && ${git} commit -qm files && sleep 1 && git status`, { cwd, env })
  const { ms: firstMs, value: dsh } = await timed(async () => {
    const booted = await boot({ cwd, home })
    await resultOf(booted, 'await tools.bash({ command: "true" })')
    return booted
  })
  let programs = 0
  const commandsMs = (commands) =>
    medianMs(async () => {
      const command = `\`echo ${++programs} \${i} > out.txt\``
      await resultOf(dsh, `for (let i = 1; i <= ${commands}; i++) await tools.bash({ command: ${command} })`)
      if (readFileSync(join(cwd, 'out.txt'), 'utf8') !== `${programs} ${commands}\n`)
        throw new Error('A command failed.')
    })
  return { cwd, home, dsh, firstMs, commandsMs }
}

const small = await repository(200)
// With a socket as its input, bash would read the user's .bashrc, which dsh's commands do not.
const bare = '--ro-bind / / --dev /dev --proc /proc --unshare-all bash --norc -c true'.split(' ')
const bareMs = await medianMs(() => execFileSync('bwrap', bare))
compare('200 files: one command, to a bare `bwrap` (ms)', await small.commandsMs(1), bareMs, 5)
await small.dsh.dispose()

const { cwd, home, dsh, firstMs, commandsMs } = await repository(90_000)
const statusMs = await medianMs(() => execFileSync('git', ['status', '--porcelain'], { cwd }))
compare('90,000 files: boot and the first command, to `git status` (ms)', firstMs, statusMs, 12)
compare('A later program with one command (ms)', await commandsMs(1), statusMs, 1)
compare('With ten commands (ms)', await commandsMs(10), statusMs, 2)
await dsh.dispose()
// du counts a file once, so what the home shares with the workspace before it is free.
const lastKb = (...args) =>
  Number.parseInt(
    execFileSync('du', ['-sk', ...args], { encoding: 'utf8' })
      .trim()
      .split('\n')
      .at(-1),
    10,
  )
compare('Added to the home, to the tree (kB)', lastKb(cwd, home), lastKb('--exclude=.git', cwd), 0.1)
table(rows)
