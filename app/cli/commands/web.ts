import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { DshError } from '../../../kernel/index.ts'
import { print, warn } from '../../render/style.ts'
import { Desk } from '../../web/desk.ts'
import { serveDesk } from '../../web/server.ts'
import { type Flags, interruption, noteEngine } from './shared.ts'

export async function web(flags: Flags & { port: number; open: boolean }): Promise<number> {
  if (!Number.isInteger(flags.port) || flags.port > 65_535)
    throw new DshError('usage', '--port takes a whole number up to 65535.')
  const stopped = once(interruption(), 'abort')
  const desk = await Desk.start(flags)
  try {
    const { url, close } = await serveDesk(desk, flags.port)
    print(url)
    warn('The web UI is at that address. Whoever has it can act as you. Ctrl-C stops it.')
    noteEngine(desk.harness)
    if (flags.open) {
      const env = desk.harness.service('secrets').scrub(process.env)
      const opener = spawn(process.platform === 'darwin' ? 'open' : 'xdg-open', [url], {
        env,
        stdio: 'ignore',
        detached: true,
      })
      opener.on('error', () => warn('No browser could be opened. Open the address yourself.')).unref()
    }
    await stopped
    close()
  } finally {
    await desk.close()
  }
  return 0
}
