import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { DshError } from '../../kernel/index.ts'

/** Opens a text in `$VISUAL` or `$EDITOR`, and gives what was saved. */
export async function editExternally(text: string): Promise<string> {
  const editor = process.env.VISUAL || process.env.EDITOR || 'vi'
  const folder = await mkdtemp(join(tmpdir(), 'dsh-message-'))
  const file = join(folder, 'message.md')
  try {
    await writeFile(file, text)
    // The variable may hold arguments, as in `code --wait`, so a shell reads it.
    const [code, signal] = await once(spawn('sh', ['-c', `${editor} "$1"`, 'sh', file], { stdio: 'inherit' }), 'exit')
    if (code !== 0)
      throw new DshError('usage', `The editor (${editor}) ended with ${code ?? signal}, so the message is unchanged.`)
    return new TextDecoder().decode(await readFile(file)).trimEnd()
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}
