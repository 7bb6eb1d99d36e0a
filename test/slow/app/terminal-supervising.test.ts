import fs from 'node:fs'
import { expect, test } from 'vitest'
import { chatServer, serve } from '../../support/chat-server.ts'
import { cli, place } from '../../support/place.ts'
import { launch } from '../../support/pty.ts'

const never = () => new Promise(() => {})
const png = {
  base64: 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
}
const bash = (command) => `await tools.bash({ command: ${JSON.stringify(command)} })`
const edit = { code: `await tools.write({ file_path: 'a.txt', content: 'new\\n' })` }
const askFor = (tool) => ({
  '../home/config.yaml': `policy: { config: { ask: [{ tool: ${tool} }] } }`,
})

async function start(script = [], { files = {}, args = [], env = {} } = {}) {
  const at = place(files)
  const server = await chatServer(script)
  const terminal = launch(at, [...server.flags, ...args], { ...server.env, ...env })
  await terminal.shows('tokens')
  return { ...terminal, at, requests: server.requests }
}

test('a failed command shows its exit code and last lines, and Ctrl-O the rest', async () => {
  const { press, output } = await start([{ code: bash('seq 7001 7030; exit $((200 + 26))') }, 'Over'])
  await press('go\r', 'exit 226', '7029', '1 command failed', 'Over')
  expect(output()).not.toContain('✓')
  await press('\x0f', '7002')
})

test('a running command shows its tail', async () => {
  const { press } = await start([{ code: bash('echo tail-$((6 * 7)); sleep 60') }])
  await press('go\r', 'tail-42')
})

test('a wait says what it is for and how long it has lasted', async () => {
  const { press } = await start([never])
  await press('go\r', 'waiting 1s for deepseek/')
})

test('a result is laid out in lines, and the turn ends with its files and requests', async () => {
  const { press } = await start([{ code: `${edit.code}\nreturn { text: ['one', 'two'].join('\\n') }` }, 'Over'])
  await press('go\r', '     two', '2 requests')
})

test("ask_user's answer is shown under its call", async () => {
  const { press } = await start([{ code: `await tools.ask_user({ question: 'Which?' })` }, 'Over'])
  await press('go\r', 'your answer')
  await press('teal\r', '→ teal')
})

test('a job is listed until it is stopped', async () => {
  const { press, output } = await start([{ code: `await tools.job_start({ command: 'sleep 60' })` }, 'Over'])
  await press('go\r', '⚙ job-', 'Over')
  await press(`/jobs stop ${/⚙ (job-\d+)/.exec(output())[1]}\r`, 'Stopped')
})

test('a job that fails after its turn shows its exit code and last lines', async () => {
  const command = 'until [ -e go ]; do sleep 0.02; done; echo port-$((6 * 7)); exit $((200 + 26))'
  const { press, shows, at } = await start([{ code: `await tools.job_start({ command: '${command}' })` }, 'Over'])
  await press('go\r', 'Over')
  at.write('go', '')
  await shows('exit 226')
  await shows('port-42')
})

test('a pasted tab reaches the model as a tab', async () => {
  const { press, requests } = await start(['Over'])
  await press('\x1b[200~all:\n\tmake it\x1b[201~', 'make it')
  await press('\r', 'Over')
  expect(requests[0].messages.at(-1).content).toContain('all:\n\tmake it')
})

test.each(['/exit codes are wrong', '/clear the cache', '/undo that'])('%s does nothing, and says so', async (text) => {
  const { press } = await start(['Over'])
  await press(`${text}\r`, 'takes no text')
  await press('go\r', 'Over')
})

test("a subagent's calls are nested under its call", async () => {
  const { press } = await start([{ code: `await tools.subagent({ prompt: 'p' })` }, edit, 'In', 'Out'])
  await press('go\r', '┊ ✓ write a.txt')
})

test('plan mode is in the status line', async () => {
  const { shows } = await start([], { args: ['--plan'] })
  await shows('plan mode (read-only)')
})

test('the cost in the status line says how many requests had no prices', async () => {
  const config = 'llm: { config: { models: { deepseek/priced: { prices: { input: 1, output: 0 } } } } }'
  const { press } = await start(['One', 'Two'], { files: { '../home/config.yaml': config } })
  await press('go\r', '1 request')
  await press('/model deepseek/priced\r', 'The model is now')
  await press('go\r', 'cost 0.0010 + 1 unpriced request')
})

test.each([
  ['', true],
  ['0', false],
])('an approval rings, unless DSH_BELL is 0: %j', async (DSH_BELL, rings) => {
  const { press, output } = await start([edit], { files: askFor('write'), env: { DSH_BELL } })
  await press('go\r', 'Approve write?')
  expect(output().replaceAll('\x1b]8;;\x07', '').includes('\x07')).toBe(rings)
})

test('an approval has the diff before the arguments', async () => {
  const { press, latest } = await start([edit], { files: askFor('write') })
  await press('go\r', '"content"', '+new')
  expect(latest().indexOf('+new')).toBeLessThan(latest().indexOf('"content"'))
})

test('an answer pressed twice does not answer the next approval', async () => {
  const code = `await Promise.allSettled(['a', 'b'].map((file_path) => tools.write({ file_path, content: '' })))`
  const { press, at, output } = await start([{ code }, 'Over'], { files: askFor('write') })
  await press('go\r', 'Approve write?')
  await press('n\r', '⊘')
  await press('n\r', '"file_path":"b"')
  await press('y\r', 'Over')
  expect([at.read('a'), at.read('b')]).toEqual([null, ''])
  expect(output()).not.toContain('Steering')
})

test('always for a prefix covers the next command that has it', async () => {
  const code = `${bash('git status')}\n${bash('git status --short')}`
  const { press } = await start([{ code }, 'Over'], { files: askFor('bash') })
  await press('go\r', '[c] always for git status')
  await press('c\r', 'Over')
})

test('always for a host covers another command that asks for it', async () => {
  const ask = (command) =>
    `await tools.bash({ command: '${command}', escalate: { reason: 'a test', hosts: ['packages.example.test'] } })`
  const { press } = await start([{ code: `${ask('true')}\n${ask('echo')}` }, 'Over'])
  await press('go\r', '[h] always for packages.example.test')
  await press('h\r', 'Over')
})

test('an approval is shown again if its file changes meanwhile', async () => {
  const { press, at } = await start([edit, 'Over'], { files: { ...askFor('write'), 'a.txt': 'old\n' } })
  await press('go\r', '-old')
  at.write('a.txt', 'mine\n')
  await press('y\r', 'The file changed', '-mine')
  expect(at.read('a.txt')).toBe('mine\n')
})

test('/diff shows what the session changed', async () => {
  const { press } = await start([edit, 'Over'])
  await press('go\r', 'Changed 1 file')
  await press('/diff\r', '+++ b/a.txt')
})

test('a direct call shows its result', async () => {
  const read = { calls: [{ name: 'read', args: '{"file_path":"a.txt"}' }] }
  const { press } = await start([read, 'Over'], { files: { 'a.txt': 'inside\n' }, args: ['--preset', 'standard'] })
  await press('go\r', 'inside')
})

test('cancel gives a queued message back with its attachments', async () => {
  const { press, requests } = await start([never, 'Over'], { files: { 'n.txt': 'inside', 'p.png': png } })
  await press('go\r', 'to answer')
  await press('/attach n.txt\r', 'Attached: "n.txt"')
  await press('/attach p.png\r', 'Attached: "p.png"')
  await press('later\t', 'Queued: later')
  await press('\x1b', 'cancelled', 'Attached: "n.txt"', 'Attached: "p.png"')
  await press('\r', 'Over')
  expect(JSON.stringify(requests.at(-1).messages.at(-1))).toMatch(/later.*inside.*p\.png/)
})

test('an image goes without text, with a warning if the model cannot see it', async () => {
  const config = 'llm: { config: { models: { deepseek/blind: { vision: false } } } }'
  const files = { 'p.png': png, '../home/config.yaml': config }
  const { press, shows } = await start(['Over'], { files, args: ['--attach', 'p.png', '--model', 'deepseek/blind'] })
  await shows('cannot see images')
  await press('\r', 'Over')
})

test('undo shows the turn and its files first, marks what is undone, and offers redo', async () => {
  const { press, at } = await start([edit, 'Over'])
  await press('go\r', '2 requests')
  await press('/undo\r', 'Undoing turn 1 would', 'remove a.txt', 'Yes, undo')
  expect(at.read('a.txt')).toBe('new\n')
  await press('\r', '↶ undone', '/redo takes')
  expect(at.read('a.txt')).toBe(null)
  await press('/redo\r', 'Took back the undo')
  expect(at.read('a.txt')).toBe('new\n')
})

test('undo overwrites a later change only when force is picked', async () => {
  const { press, at } = await start([edit, 'Over'])
  await press('go\r', '2 requests')
  at.write('a.txt', 'mine')
  await press('/undo\r', 'Force the undo')
  await press('\r', 'Nothing was undone')
  expect(at.read('a.txt')).toBe('mine')
  await press('/undo\r', 'Force the undo')
  await press('f\r', '/redo takes')
  expect(at.read('a.txt')).toBe(null)
})

test('a resize erases neither the screen nor the scrollback', async () => {
  const { pty, shows, output } = await start()
  pty.resize(30, 20)
  await shows(`\n${'─'.repeat(30)}\x1b`)
  for (const sequence of ['\x1b[2J', '\x1b[3J']) expect(output()).not.toContain(sequence)
})

test('a resize erases the rows of dsh above the cursor, and no others', async () => {
  const { pty, press, shows, latest } = await start()
  await press('x', ' x')
  pty.resize(70, 40)
  await shows(`\n${'─'.repeat(70)}\x1b`)
  // The greeting has two rows, and a blank row and the editor's border follow it.
  expect(latest().split('\x1b[A\x1b[2K')).toHaveLength(5)
})

test('a first key is entered unseen, and goes to credentials.env alone', async () => {
  const key = 'made-up-key-77aa'
  const { press, at, output, latest } = await start(['Over'], { env: { DEEPSEEK_API_KEY: '' } })
  await press('hello\r', 'Choose a provider')
  await press('\r', 'Paste the key')
  await press(`\x1b[200~${key}\x1b[201~`, '••••')
  await press('\r', 'Choose a model')
  await press('\r', 'The model is')
  await press('\r', 'Over')
  await press('\x12', 'Search what you sent')
  expect(latest()).not.toContain('is not set')
  expect(output()).not.toContain(key)
  const holders = fs
    .readdirSync(at.home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && fs.readFileSync(`${entry.parentPath}/${entry.name}`).includes(key))
  expect(holders.map(({ name }) => name)).toEqual(['credentials.env'])
})

test('a refused key is corrected in the open session', async () => {
  const { press, at } = await start([{ status: 401 }, 'Over'])
  await press('go\r', '/login takes another key')
  await press('/login\r', 'Choose a provider')
  await press('\r', 'Paste the key')
  await press('made-up-key-88bb\r', 'Choose a model')
  await press('\r', 'The model is')
  await press('/continue\r', 'Over')
  expect(at.read('../home/credentials.env')).toContain('made-up-key-88bb')
})

test('/new starts afresh, and /resume picks the earlier session', async () => {
  const { press, requests } = await start(['Over', 'Again'])
  await press('first task\r', '1 request')
  await press('/new\r', 'This is a new session')
  await press('second\r', 'Again', '1 request')
  expect(JSON.stringify(requests[1].messages)).not.toContain('first task')
  await press('/resume\r', 'Choose for /resume')
  await press('first\r', 'This is session', 'Over')
})

test('/exit leaves', async () => {
  const { type, exited } = await start()
  type('/exit\r')
  expect(await exited).toMatchObject({ exitCode: 0 })
})

test('!command shows its output, and "/tmp is full" is a message', async () => {
  const { press, requests } = await start(['Over'])
  await press('!echo $((6 * 7))x\r', '42x')
  await press('/tmp is full\r', 'Over')
  expect(JSON.stringify(requests[0].messages)).toMatch(/42x.*\/tmp is full/)
})

test('Ctrl-R finds an earlier message', async () => {
  const { press, requests } = await start(['One', 'Two', 'Three'])
  await press('apples\r', 'One')
  await press('pears\r', 'Two')
  await press('\x12ppl\r', ' apples')
  await press('\r', 'Three')
  expect(requests[2].messages.at(-1).content).toBe('apples')
})

test('Ctrl-G edits the draft in $EDITOR', async () => {
  const { press } = await start([], { env: { VISUAL: '', EDITOR: 'sed -i s/draft/edited/' } })
  await press('a draft\x07', 'a edited')
})

/** An editor that says when it is open, takes no notice of Ctrl-C, and saves the next line that is typed. */
const lineEditor = {
  files: { 'editor.sh': 'trap "" INT; echo Editing; read -r line; echo "$line, saved" > "$1"' },
  env: { VISUAL: 'sh editor.sh' },
}

test('Ctrl-C that ends the editor leaves the draft as it was', async () => {
  const files = { 'editor.sh': 'echo Editing; read -r line' }
  const { press } = await start([], { ...lineEditor, files })
  await press('a draft\x07', 'Editing')
  await press('\x03', 'the message is unchanged', ' a draft')
})

test('Ctrl-C in the editor does not reach the compilers of dsh', async () => {
  const typed = (value) => ({ code: `const value: number = ${value} * 7\nreturn value` })
  const { press } = await start([typed(6), 'One', typed(8), 'Two'], lineEditor)
  await press('go\r', '→ 42', '2 requests')
  await press('\x07', 'Editing')
  await press('\x03', '^C')
  await press('again\r', 'again, saved')
  await press('\r', '→ 56')
})

test('dsh that is told to end while the editor is open leaves once the editor has closed', async () => {
  const { press, type, pty, exited } = await start([], lineEditor)
  await press('\x07', 'Editing')
  pty.kill('SIGTERM')
  await press('typed', 'typed')
  type('\r')
  expect(await exited).toMatchObject({ exitCode: 143 })
})

test('Ctrl-Z in the editor gives the shell back, and fg the editor', async () => {
  const env = { DEEPSEEK_API_KEY: '', ...lineEditor.env }
  const { press } = launch(place(lineEditor.files), [], env, ['bash', '--norc', '-i'])
  await press(`'${process.execPath}' '${cli}'\r`, 'tokens')
  await press('\x07', 'Editing')
  await press('\x1a', 'Stopped')
  await press('fg\r', 'cli.js')
  await press('later\r', 'later, saved')
})

test('Ctrl-Z gives the shell back until fg', async () => {
  const { press } = launch(place(), [], { DEEPSEEK_API_KEY: '' }, ['bash', '--norc', '-i'])
  await press(`'${process.execPath}' '${cli}'\r`, 'tokens')
  await press('kept\x1a', 'Stopped')
  await press('fg\r', ' kept')
})

test('Shift-Tab switches the mode, and never to full access', async () => {
  const { press, output } = await start()
  for (const mode of ['read-only', 'workspace-write', 'read-only']) await press('\x1b[Z', `· ${mode}`)
  expect(output()).not.toContain('full-access')
})

test('@ ranks by the name of the file', async () => {
  const { press } = await start([], { files: { 'cart/a.ts': '', 'c/a/r/t.ts': '', 'src/deep/cart.ts': '' } })
  await press('@cart', '→ src/deep/cart.ts')
})

test('a long approval says beside its choices what is asked', async () => {
  const code = `await tools.write({ file_path: 'a.txt', content: 'line\\n'.repeat(300) })`
  const { press, latest } = await start([{ code }], { files: askFor('write') })
  await press('go\r', 'Type a letter')
  expect(latest().slice(latest().lastIndexOf('+line'))).toContain('Approve write?')
})

test('a Markdown command takes the attachments', async () => {
  const files = { '../home/commands/review.md': 'Review this.', 'n.txt': 'inside' }
  const { press, requests } = await start(['Over'], { files, args: ['--attach', 'n.txt'] })
  await press('/review now\r', 'Over')
  expect(requests[0].messages.at(-1).content).toMatch(/Review this.*inside/s)
})

test('Enter alone in the picker of /model keeps the model', async () => {
  const url = await serve((_, response) =>
    response.writeHead(200, { 'content-type': 'application/json' }).end('{"data":[{"id":"another"}]}'),
  )
  const { press } = await start([], { args: ['--base-url', url] })
  await press('/model \r', 'deepseek/another')
  await press('\r', 'The model is now deepseek/deepseek-flash')
})

test.each(['/jobs stop', '/fork last'])('%s says what it expects', async (command) => {
  const { press } = await start()
  await press(`${command}\r`, `Expected ${command.split(' ')[0]}`)
})
