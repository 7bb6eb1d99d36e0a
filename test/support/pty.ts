import { spawn } from '@lydell/node-pty'
import { expect, onTestFinished } from 'vitest'
import { cli } from './place.ts'

/** Starts the built command on a real pty. `command` can put a shell in its place. */
export function launch(at, args, env, command = [process.execPath, cli]) {
  const pty = spawn(command[0], [...command.slice(1), ...args], {
    cwd: at.cwd,
    env: at.env({ NO_COLOR: '1', ...env }),
    cols: 80,
    rows: 40,
  })
  onTestFinished(() => pty.kill('SIGKILL'))
  let [output, from] = ['', 0]
  pty.onData((text) => {
    output += text
  })
  const shows = (text) => expect.poll(() => output.slice(from), { timeout: 20_000 }).toContain(text)
  function type(keys) {
    from = output.length
    pty.write(keys)
  }
  return {
    pty,
    exited: new Promise((resolve) => pty.onExit(resolve)),
    output: () => output,
    /** What was drawn since the last keys. */
    latest: () => output.slice(from),
    /** Waits for text that was drawn since the last keys. */
    shows,
    type,
    /** Types keys, and waits for each text. */
    async press(keys, ...texts) {
      type(keys)
      for (const text of texts) await shows(text)
    },
  }
}
