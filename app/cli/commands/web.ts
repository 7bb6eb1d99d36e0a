import { once } from 'node:events'
import { DshError } from '../../../kernel/index.ts'
import { print, warn } from '../../render/style.ts'
import { Backend } from '../../web/backend.ts'
import { serveWeb } from '../../web/server.ts'
import { openBrowser } from './open-browser.ts'
import { type Flags, interruption, noteEngine } from './shared.ts'

export async function web(flags: Flags & { port: number; open: boolean }): Promise<number> {
  if (!Number.isInteger(flags.port) || flags.port > 65_535)
    throw new DshError('usage', '--port takes a whole number up to 65535.')
  const backend = await Backend.start(flags)
  const stopped = once(interruption(backend.pool), 'abort')
  try {
    const { url, close } = await serveWeb(backend, flags.port)
    print(url)
    warn('The web UI is at that address. Whoever has it can act as you. Ctrl-C stops it.')
    noteEngine(backend.harness)
    if (flags.open) openBrowser(url, backend.harness.service('secrets'))
    await stopped
    close()
  } finally {
    await backend.setups.close()
    await backend.pool.close()
  }
  return 0
}
