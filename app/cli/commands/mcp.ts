import { once } from 'node:events'
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio'
import { DshError } from '../../../kernel/index.ts'
import { ProgramQueue } from '../../mcp/programs.ts'
import { createServer } from '../../mcp/server.ts'
import { warn } from '../../render/style.ts'
import { protocolOutput } from '../protect-stdout.ts'
import { type Flags, interruption, noteEngine, withSession } from './shared.ts'

export async function serve(flags: Flags): Promise<number> {
  if (flags.resume !== undefined || flags.continue)
    throw new DshError('usage', 'dsh mcp serve always starts a new session. Leave out --resume and --continue.')
  const output = protocolOutput()
  return withSession({ ...flags, profile: flags.profile ?? 'mcp' }, async (session) => {
    const { agent, harness } = session
    if (!harness.ctx.get('codePrompt'))
      throw new DshError('usage', 'dsh mcp serve offers code mode, which this preset turns off. Use --preset code.')
    noteEngine(harness)
    const signal = interruption(session)
    const programs = new ProgramQueue(session)
    const transport = new StdioServerTransport(process.stdin, output)
    const connection = serveStdio(({ era }) => createServer({ harness, agent, programs }, era), {
      transport,
      onerror: (error) => warn(`MCP: ${error.message}`),
    })
    await Promise.race([closing(transport), once(signal, 'abort')])
    await programs.stop()
    await connection.close()
    await new Promise((flushed) => output.end(flushed))
    return signal.aborted ? 130 : 0
  })
}

/** The transport closes when stdin ends, when stdout breaks, and on a message that is too large. */
function closing(transport: StdioServerTransport): Promise<void> {
  const { onclose } = transport
  return new Promise((resolve) => {
    transport.onclose = () => {
      onclose?.()
      resolve()
    }
  })
}
