// Keeps stdout for dsh's own output. Users' tools and plugins run in this process, and one `console.log` of theirs
// would corrupt JSON, a protocol or the answer that a script reads. So whatever they print goes to stderr.
//
// Every command but the interactive terminal is protected before it starts (program.ts). A command reaches stdout
// through `print` in render/style.ts, or through `protocolOutput` if it needs a stream.
import childProcess from 'node:child_process'
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { Writable } from 'node:stream'
import { isObject } from '../../base/json.ts'
import { writeStdout } from '../render/style.ts'

export function protectStdout(): void {
  const { stdout, stderr } = process
  stdout.write = (...args: unknown[]): boolean => {
    Reflect.apply(stderr.write, stderr, args)
    // After `false`, a pipe would wait for stdout to drain, which is not the stream that filled up.
    return true
  }
  // Loggers such as pino write to the descriptor, and a child process may inherit it.
  mapArguments(fs, ['write', 'writeSync', 'writev', 'writevSync', 'writeFile', 'writeFileSync'], (value, index) =>
    index === 0 && value === 1 ? 2 : value,
  )
  mapArguments(childProcess, ['spawnSync', 'execSync', 'execFileSync'], withoutInheritedStdout)
  mapArguments(childProcess.ChildProcess.prototype, ['spawn'], withoutInheritedStdout)
  syncBuiltinESMExports()
}

/** The real stdout, for a protocol's transport. End it to wait until all that was written is out. */
export function protocolOutput(): Writable {
  return new Writable({ write: (chunk, _, done) => void writeStdout(chunk, done) }).on('error', () => {})
}

/** Makes some functions of `holder` pass each of their arguments through `map` first. */
function mapArguments(holder: object, names: string[], map: (value: unknown, index: number) => unknown): void {
  for (const name of names) {
    const mapped = new Proxy(Reflect.get(holder, name), {
      apply: (original, self, args) => Reflect.apply(original, self, args.map(map)),
    })
    Reflect.set(holder, name, mapped)
  }
}

/** If the value is the options of a child process, gives the child stderr wherever it would get stdout. */
function withoutInheritedStdout(options: unknown): unknown {
  if (!isObject(options)) return options
  const stdio: unknown = options.stdio === 'inherit' ? [0, 1, 2] : options.stdio
  if (!Array.isArray(stdio)) return options
  const isStdout = (stream: unknown, index: number): boolean =>
    stream === 1 || stream === process.stdout || (stream === 'inherit' && index === 1)
  return { ...options, stdio: stdio.map((stream, index) => (isStdout(stream, index) ? 2 : stream)) }
}
