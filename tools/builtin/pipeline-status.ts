// A shell gives a pipeline the exit code of its last command, so `npm test | tail` succeeds although the tests fail.
// To see the other codes, a command that has a pipe gets an exit trap, which prints them to stderr after a mark.
//
// By then the shell has forgotten the codes of a pipeline in a subshell, in a function or before `&&`. A command that
// has one of those also gets traps that look after every pipeline, and print the codes if they hide a failure.
import { randomBytes } from 'node:crypto'

/** The exit code of a command that was stopped because its reader, such as `head`, had had enough. */
const brokenPipe = 141

// These only choose the traps, so a match inside a quoted text does no harm.
const pipe = /(?<!\|)\|(?!\|)/
const pipeBeforeAnd = /(?<!\|)\|(?!\|)\s*[^;\n|]*(;\s*(\}|done|fi)[^;\n|]*)?&&/
const pipeIntoBlockBeforeAnd = /(?<!\|)\|\s*(while\b|\{).*(\bdone|\})[^;\n|]*&&/s
const subshell = /(^|[;&\n{]|\b(then|else|do|time))[ \t]*\((?!\()/
const functionDefinition = /\w[ \t]*\(\)\s*[{(]|\bfunction\s+[\w-]+\s*\{/

/** A `;` or a line break in one of these does not end a pipeline. */
const quotedOrEscaped = /'[^']*'|"(?:[^"\\]|\\.)*"|\\./gs

export interface WatchedCommand {
  /** What to give the shell. The traps are on the command's first line, so that line numbers in errors hold. */
  script: string
  /** The text without the marks, and without the traps where the shell has quoted them in an error. */
  strip(stderr: string): string
  /** The exit code of a command that failed before the end of its pipeline. `unknown` if the exit trap did not run. */
  failure(stderr: string): number | 'unknown' | undefined
}

export function watchPipeline(command: string): WatchedCommand {
  if (!pipe.test(command)) return { script: command, strip: String, failure: () => undefined }
  const mark = `dsh-${randomBytes(6).toString('hex')}`
  const printCodes = `builtin echo -n ${mark} "\${PIPESTATUS[@]}" ";" >&97`
  const forgetsCodes =
    [pipeBeforeAnd, pipeIntoBlockBeforeAnd, subshell, functionDefinition].some((form) => form.test(command)) ||
    pipeBeforeAnd.test(command.replace(quotedOrEscaped, '_'))
  // The spare descriptor still reaches dsh after the command has redirected its own stderr.
  const traps = `exec 97>&2; trap '${untraced(printCodes)}' EXIT; ${forgetsCodes ? innerTraps(printCodes) : ''}`
  const reports = new RegExp(`${mark} ([\\d ]*) ;`, 'g')
  return {
    script: traps + command,
    strip: (stderr) => stderr.replace(reports, '').replace(traps, ''),
    failure(stderr) {
      const pipelines = [...stderr.matchAll(reports)].map(([, codes = '']) => codes.split(' ').map(Number))
      if (pipelines.length === 0) return 'unknown'
      return pipelines.flatMap((codes) => codes.slice(0, -1)).find((code) => code !== 0 && code !== brokenPipe)
    },
  }
}

/** Keeps a trap's commands out of what `set -x` prints. */
function untraced(commands: string): string {
  return `{ ${commands}; } 2>/dev/null`
}

/** A subshell does not inherit the exit trap, so it is given one before its first command. */
function innerTraps(printCodes: string): string {
  const check = `case "\${PIPESTATUS[@]}" in *[1-9]*" 0") ${printCodes};; esac`
  const enter = 'case $BASH_SUBSHELL in $_dsh_depth) ;; *) _dsh_depth=$BASH_SUBSHELL; trap "$_dsh_check" EXIT;; esac'
  const variables = `_dsh_depth=0; _dsh_check='${untraced(check)}'`
  return `${variables}; set -T; trap "$_dsh_check" RETURN; trap '${untraced(`${check}; ${enter}`)}' DEBUG; `
}
