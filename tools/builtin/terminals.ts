import { z } from 'zod'
import { cleanCommandOutput } from '../../base/report/terminal-text.ts'
import { DshError, definePlugin } from '../../kernel/index.ts'
import { type Mode, modes } from '../../seams/agent.ts'
import { type Background, Backgrounds } from './background.ts'
import { escalate, startShell } from './shell.ts'

const prompt = 'dsh$ '
const continuation = 'dsh> '
// Without line editing and history, what the shell runs is the text that policy judged.
const shell = `TERM=dumb HISTFILE= PROMPT_COMMAND= PS1='${prompt}' PS2='${continuation}' exec bash --norc --noediting +H -i`
const interrupt = '\x03'
const keys = [interrupt, '\x04', '\x1a']
/** A terminal drops what a line has beyond this. */
const maxLineBytes = process.platform === 'darwin' ? 1000 : 4000
const maxTextBytes = 16_000
const quietMs = 500

const id = z.string()
const waitMs = z.number().min(0).optional()
const output = z.object({ output: z.string(), running: z.boolean(), exitCode: z.number().nullable() })
type State = z.input<typeof output>
const render = ({ output, running, exitCode }: State): string =>
  `${output || '(no output)'}${running ? '' : `\n[ended${exitCode === null ? '' : `, exit ${exitCode}`}]`}`

export default definePlugin({
  name: 'terminals',
  inject: ['tools', 'fs', 'subprocess'],
  apply(ctx) {
    const terminals = new Backgrounds('terminal')
    ctx.effect(() => () => terminals.end())
    ctx.on('agent/closing', (agent) => terminals.end(agent))
    ctx.tools.register(ctx, {
      name: 'terminal_open',
      description: 'A lasting shell on a pty, for interactive programs.',
      input: z.object({ workdir: z.string().optional(), escalate }),
      output: z.object({ id }),
      access: ({ escalate }) => ({ command: 'bash', escalate, background: true }),
      async run({ workdir }, { call, signal }) {
        const options = { command: shell, workdir, stdin: true, terminal: { columns: 200, rows: 50 } }
        const id = await terminals.start(call, () => startShell(ctx, call, options))
        const terminal = terminals.get(call, id)
        await terminal.wait(10_000, signal, () => terminal.tail.endsWith(prompt))
        const { output, running } = stateOf(terminal)
        if (!running) throw new DshError('spawn-failed', `The terminal did not start: ${output}`)
        return { id }
      },
    })
    ctx.tools.register(ctx, {
      name: 'terminal_send',
      description: 'Types text and Enter ("\\x03" is Ctrl-C), then reads until a prompt or a pause.',
      input: z.object({ id, text: z.string(), waitMs }),
      output,
      render,
      access: ({ text }) => (text === interrupt ? { harmless: true } : { command: text, background: true }),
      async run({ id, text, waitMs }, { call, signal }) {
        const terminal = terminals.get(call, id)
        assertUsable(terminal, text, call.agent.mode)
        terminal.child.stdin?.write(keys.includes(text) ? text : linesOf(text))
        terminal.tail = ''
        const sentAt = Date.now()
        const settled = (): boolean => {
          const silentMs = Date.now() - Math.max(sentAt, terminal.lastOutputAt)
          return terminal.tail.endsWith(prompt) ? silentMs > 30 : waitMs === undefined && silentMs > quietMs
        }
        await terminal.wait(waitMs ?? 10_000, signal, settled)
        return stateOf(terminal)
      },
    })
    ctx.tools.register(ctx, {
      name: 'terminal_read',
      description: 'New output, after waiting up to waitMs for some.',
      input: z.object({ id, waitMs }),
      output,
      render,
      readOnly: true,
      async run({ id, waitMs = 0 }, { call, signal }) {
        const terminal = terminals.get(call, id)
        await terminal.wait(waitMs, signal, () => terminal.unread !== '' && Date.now() - terminal.lastOutputAt > 50)
        return stateOf(terminal)
      },
    })
    ctx.tools.register(ctx, {
      name: 'terminal_close',
      description: 'Ends a terminal.',
      input: z.object({ id }),
      output,
      render,
      access: () => ({ harmless: true }),
      async run({ id }, { call }) {
        const terminal = terminals.get(call, id)
        await terminal.kill()
        return stateOf(terminal)
      },
    })
  },
})

function assertUsable(terminal: Background, text: string, mode: Mode): void {
  if (!terminal.running) throw new DshError('terminal-ended', 'This terminal has ended. Open a new one.')
  if (text === interrupt) return
  if (modes.indexOf(terminal.mode) > modes.indexOf(mode)) {
    throw new DshError(
      'terminal-mode',
      `This terminal was opened in mode ${terminal.mode}, and the mode is now ${mode}. Open a new one.`,
    )
  }
  // The rest of a command means something else on its own, which is how policy has read it.
  if (terminal.tail.endsWith(continuation)) {
    throw new DshError('terminal-input', 'The last command is unfinished. Send "\\x03", then all of it in one text.')
  }
}

/** Whole lines only, with no key that edits them, so that a command cannot be put together from harmless pieces. */
function linesOf(text: string): string {
  const lines = text.replaceAll('\r\n', '\n').replace(/[\r\n]?$/, '\n')
  const refuse = (why: string): never => {
    throw new DshError('terminal-input', why)
  }
  if (/(?![\n\t])\p{Cc}/u.test(lines))
    refuse('The text holds a control character. Only Ctrl-C, Ctrl-D and Ctrl-Z can be sent, each on its own.')
  if (lines.endsWith('\\\n')) refuse('The text ends in a backslash. Send the whole command in one text.')
  if (Buffer.byteLength(lines) > maxTextBytes || lines.split('\n').some((it) => Buffer.byteLength(it) > maxLineBytes))
    refuse(`A terminal takes ${maxLineBytes} bytes in a line and ${maxTextBytes} at once. Write the text to a file.`)
  return lines
}

function stateOf(terminal: Background): State {
  return { output: plainText(terminal.take().stdout), running: terminal.running, exitCode: terminal.exitCode }
}

/** Of a line that was drawn several times, as a progress bar is, the last drawing stays. */
function plainText(raw: string): string {
  return cleanCommandOutput(raw).replace(/(?![\n\t])\p{Cc}/gu, '')
}
