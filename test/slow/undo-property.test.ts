// Random trees, commands, concurrent agents and edits by the user.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import { expect, test } from 'vitest'
import { nativePath, pathFromBytes, printablePath } from '../../base/path-bytes.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

/** The last three change the mode of an ignored folder, and move one over an empty folder. */
const seeds = [1, 2, 3, 4, 5, 6, 7, 8, 30, 57, 60]
const oddName = "$'caf\\xe9'"
const files = ['a', 'b', "'é x'", oddName, 'd/c', 'd/e/f', 'nested/n', 'x.log', 'big', 'link']
const folders = ['d', 'd/e', 'empty', 'cache', 'fresh']
const git = 'git -c user.name=a -c user.email=a@example.com'

function generator(seed: number) {
  let count = 0
  const below = (limit: number) => createHash('sha256').update(`${seed} ${count++}`).digest().readUInt32BE() % limit
  const pick = <Item>(items: Item[]) => items[below(items.length)]
  const file = () => pick(files)
  const small = () => pick(files.filter((name) => name !== 'big'))
  const folder = () => pick(folders)
  const command = () =>
    pick([
      () => `echo ${count} > ${small()}`,
      () => `echo ${count} >> ${small()}`,
      () => `printf '\\xff\\0${count}' > ${small()}`,
      () => `rm -f ${file()}`,
      () => `rm -rf ${folder()}`,
      () => `mv -T ${file()} ${file()}`,
      () => `mv -T ${file()} moved${count}`,
      () => `mv -T ${folder()} ${folder()}`,
      () => `mkdir -p ${folder()}`,
      () => `chmod ${pick(['600', '755', '444'])} ${file()}`,
      () => `chmod ${pick(['700', '750'])} ${folder()}`,
      () => `ln -sfT ${pick(['a', 'nowhere', oddName])} ${file()}`,
      () => `gzip -1 ${file()}`,
      () => `printf '${pick(['', '*.log\\n', 'cache/\\n', '*.log\\ncache/\\n'])}' > .gitignore`,
      () => `rm -rf d/e && echo ${count} > d/e`,
    ])()
  const setUp = [
    'mkdir -p d/e empty cache nested; echo precious > cache/data',
    ...files.slice(0, -2).map((name) => `echo ${name} > ${name}`),
    "ln -s a link; chmod 640 b; printf '*.log\\ncache/\\n' > .gitignore",
    below(3) === 0 ? 'truncate -s 21M big' : 'echo small > big',
    below(2) ? `(cd nested; git init -q; git add .; ${git} commit -qm a)` : '',
    below(3) ? `git init -q; git add .; ${git} commit -qm a; ${below(2) ? 'git gc -q' : ''}` : '',
  ].join('\n')
  return { below, command, setUp }
}

function treeOf(root: string, folder = ''): Record<string, string> {
  const found = {}
  for (const name of fs.readdirSync(nativePath(`${root}/${folder}`), 'buffer').map(pathFromBytes)) {
    if (name === '.git') continue
    const path = folder + name
    const native = nativePath(`${root}/${path}`)
    const stat = fs.lstatSync(native)
    const mode = stat.mode.toString(8)
    if (stat.isSymbolicLink()) found[path] = `link ${fs.readlinkSync(native, 'latin1')}`
    else if (stat.isFile()) found[path] = `${mode} ${createHash('sha1').update(fs.readFileSync(native)).digest('hex')}`
    else Object.assign(found, { [path]: mode }, treeOf(root, `${path}/`))
  }
  return found
}

/** The scripted model runs the program that follows "do". */
function obey({ messages }) {
  const last = messages.at(-1)
  return last.role === 'user' && last.text.startsWith('do ') ? { code: last.text.slice(3) } : 'Done.'
}

const bash = (command: string) => `await tools.bash(${JSON.stringify({ command })})`

test.each(seeds)('after undo all is as before or named, and redo takes it back: seed %i', async (seed) => {
  const { below, command, setUp } = generator(seed)
  const here = place({ mine: 'first' })
  execFileSync('bash', ['-c', setUp], { cwd: here.cwd, stdio: 'ignore' })
  const { agent, controller } = await open(here, { mode: 'full-access', script: obey })
  await agent.followup(`do ${bash('ls')}`)
  here.write('mine', 'edited between turns')
  const before = treeOf(here.cwd)

  const program = () =>
    Array.from({ length: 1 + below(4) }, (_, index) =>
      below(6) === 0
        ? `await tools.write({ file_path: 'written/${index}', content: '${below(100)}' }).catch(() => {})`
        : bash(Array.from({ length: 1 + below(2) }, command).join('; ')),
    ).join('\n')
  const sibling = `${bash('echo 1 > theirs; sleep 0.05; mkdir own; echo 2 > own/file')}`
  const prompts = JSON.stringify([`do ${program()}`, `do ${sibling}`])
  const code = below(4) ? program() : `await Promise.all(${prompts}.map((prompt) => tools.subagent({ prompt })))`
  await agent.followup(`do ${code}`)
  const byUser = ['mine', 'added by the user']
  for (const name of byUser) here.write(name, 'edited after the turn')
  const after = treeOf(here.cwd)
  for (const name of byUser) before[name] = after[name]

  const preview = await controller.previewUndo()
  expect(treeOf(here.cwd)).toEqual(after)
  const undone = await controller.undo().catch((error) => expect.fail(`${error.message}\n${code}`))
  const story = `${code}\n${JSON.stringify(undone)}`
  expect(preview?.restored ?? []).toEqual(undone?.restored ?? [])
  const now = treeOf(here.cwd)
  const lines = [...(undone?.remaining ?? []), ...(undone?.uncertain ?? []).map(({ path }) => `${path}: `)]
  const named = lines.map((line) => printablePath(line).split(': ')[0])
  const isNamed = (path: string) =>
    named.some((name) => `${path}/`.startsWith(`${name}/`) || name.startsWith(`${path}/`))
  // Undo says once for each command that what it did within ignored places is not followed.
  const isMadeInIgnored = (path: string) => /^cache\/|^cache$|\.log$/.test(path) && !(path in before)
  const differing = Object.keys({ ...before, ...now }).filter((path) => before[path] !== now[path])
  const unexplained = differing.filter((path) => !isNamed(printablePath(path)) && !isMadeInIgnored(path))
  expect(unexplained, story).toEqual([])
  for (const name of byUser) expect(now[name]).toBe(after[name])

  await controller.redo()
  expect(treeOf(here.cwd), story).toEqual(after)
  await controller.undo()
  expect(treeOf(here.cwd), story).toEqual(now)
})
