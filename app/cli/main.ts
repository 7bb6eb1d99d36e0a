import module from 'node:module'
import { CommanderError } from 'commander'
import { brokenInstall } from '../../base/install.ts'
import { codeOf, messageOf } from '../../kernel/error.ts'
import { warn } from '../render/style.ts'
import { watchOutput } from './output.ts'
import { createProgram } from './program.ts'

/** The errors that mean bad usage or configuration. */
const usage =
  /^(usage|config-invalid|key-missing|engine-missing|session-unknown|module-broken|plugin-.*|tool-(invalid|taken))$/

// Node 20 has no compile cache.
;(module as { enableCompileCache?(): void }).enableCompileCache?.()

const finishOutput = watchOutput()

let exitCode = 0
try {
  await createProgram((code) => {
    exitCode = code
  }).parseAsync()
} catch (error) {
  if (error instanceof CommanderError) exitCode = error.exitCode === 0 ? 0 : 2
  else if (error instanceof Error && error.name === 'AbortError') exitCode = 130
  else {
    warn(
      process.env.DSH_DEBUG && error instanceof Error ? String(error.stack) : messageOf(brokenInstall(error) ?? error),
    )
    exitCode = usage.test(codeOf(error) ?? '') ? 2 : 1
  }
}

// A user's tool may have left a timer or a socket open, so dsh exits as soon as its output is out.
const lost = await finishOutput()
if (lost) {
  warn(`The output could not be written: ${messageOf(lost)}`)
  exitCode ||= 1
  await finishOutput()
}
process.exit(exitCode)
