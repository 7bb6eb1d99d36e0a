// Times audit and resume of long sessions through the built command: node bench/long-session.mjs [CALLS...]
// Each session is recorded for real, and its log is then cut before the last call, as a crash would leave it.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { cpus, loadavg, tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const cli = fileURLToPath(new URL('../dist/cli.js', import.meta.url))
const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [10_000, 100_000]
const limitSeconds = 3
const repeats = 3

const read = `tools.read({ file_path: 'a.txt' })`
const inTurn = (calls) => `let n = 0\nwhile (n < ${calls}) n += (await ${read}).totalLines\nreturn n`
const inBatches = (calls) =>
  `let n = 0\nwhile (n < ${calls}) n += (await Promise.all(Array.from({ length: 100 }, () => ${read}))).length\nreturn n`
const shapes = {
  'ten programs, one call at a time': { programs: 10, source: inTurn },
  'one program, 100 calls at a time': { programs: 1, source: inBatches },
  'one program, one call at a time': { programs: 1, source: inTurn },
}

function dsh(top, args, input) {
  const env = { PATH: process.env.PATH, HOME: top, DSH_HOME: join(top, 'home') }
  const started = performance.now()
  const options = { cwd: join(top, 'work'), env, input, maxBuffer: 2 ** 30 }
  const { status, stdout, stderr } = spawnSync(process.execPath, [cli, ...args], options)
  if (status !== 0) throw new Error(`dsh ${args.join(' ')} failed: ${stderr}${stdout.subarray(0, 500)}`)
  return { seconds: (performance.now() - started) / 1000, stdout }
}

function median(run) {
  return Array.from({ length: repeats }, run).sort((a, b) => a - b)[Math.floor(repeats / 2)]
}

function measure(top, { programs, source }, calls) {
  fs.mkdirSync(join(top, 'work'))
  fs.writeFileSync(join(top, 'work/a.txt'), 'one line\n')
  const each = calls / programs
  const { session } = JSON.parse(dsh(top, ['run', '-', '--json'], source(each)).stdout)
  for (let count = 1; count < programs; count++) dsh(top, ['run', '-', '--resume', session], source(each))
  const file = join(top, 'home/sessions', `${session}.jsonl`)
  const log = fs.readFileSync(file)
  const cut = log.subarray(0, log.lastIndexOf('\n', log.lastIndexOf('"type":"tool/call"')) + 1)
  const resume = () => {
    fs.writeFileSync(file, cut)
    const { seconds, stdout } = dsh(top, ['run', '--resume', session, '--json'])
    if (JSON.parse(stdout).value !== each) throw new Error(`The resumed program gave ${stdout}`)
    return seconds
  }
  return {
    audit: median(() => dsh(top, ['audit']).seconds),
    'audit --json': median(() => dsh(top, ['audit', '--json']).seconds),
    resume: median(resume),
  }
}

console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}. Seconds, the median of ${repeats} runs.`)
for (const [name, shape] of Object.entries(shapes)) {
  for (const calls of sizes) {
    const top = fs.mkdtempSync(join(tmpdir(), 'dsh-bench-'))
    try {
      const times = Object.entries(measure(top, shape, calls))
      const slow = calls <= 100_000 && times.some(([, seconds]) => seconds >= limitSeconds)
      const cells = times.map(([command, seconds]) => `${command} ${seconds.toFixed(2)}`)
      console.log(
        `${name}, ${calls} calls: ${cells.join(', ')}, load ${loadavg()[0].toFixed(1)}${slow ? ` (over ${limitSeconds} s)` : ''}`,
      )
      if (slow) process.exitCode = 1
    } finally {
      fs.rmSync(top, { recursive: true, force: true })
    }
  }
}
