// A shell gives a pipeline the exit code of its last command, so `npm test | tail` succeeds although the tests fail.
// To see the other codes, a command that has a pipe gets an exit trap, which prints them to stderr between two marks.
import { randomBytes } from 'node:crypto'

/** The exit code of a command that was stopped because its reader, such as `head`, had had enough. */
const brokenPipe = 141

export interface WatchedCommand {
  /** What to give the shell. The trap is on the command's first line, so that line numbers in errors hold. */
  script: string
  /** The text without the marks, and without the trap where the shell has quoted it in an error. */
  strip(stderr: string): string
  /** The exit code of an earlier command of the last pipeline that failed. `unknown` if the trap did not run. */
  failure(stderr: string): number | 'unknown' | undefined
}

export function watchPipeline(command: string): WatchedCommand {
  if (!/(?<!\|)\|(?!\|)/.test(command)) return { script: command, strip: String, failure: () => undefined }
  const mark = `dsh-${randomBytes(6).toString('hex')}`
  // The spare descriptor still reaches dsh after the command has redirected its own stderr.
  const trap = `exec 97>&2; trap '{ builtin printf "${mark}:%s;" "\${PIPESTATUS[*]}" >&97; } 2>/dev/null' EXIT; `
  const report = new RegExp(`${mark}:([\\d ]*);`)
  return {
    script: trap + command,
    strip: (stderr) => stderr.replace(report, '').replace(trap, ''),
    failure(stderr) {
      const codes = report.exec(stderr)?.[1]?.split(' ').map(Number)
      return codes ? codes.slice(0, -1).find((code) => code !== 0 && code !== brokenPipe) : 'unknown'
    },
  }
}
