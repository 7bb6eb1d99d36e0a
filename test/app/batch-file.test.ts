import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readBatchFile } from '../../app/batch/file.ts'
import { pagesOf } from '../../app/batch/temporal/pages.ts'
import { parseWorkspace } from '../../app/batch/workspaces.ts'
import { table } from '../../app/render/table.ts'
import { place } from '../support/place.ts'

const checks = { needsFolder: () => true, syntaxError: async () => undefined }
const read = (text: string) => readBatchFile(place({ 'a/x': '', 'b/x': '' }).write('b.yaml', text), checks)

test('defaults fill a task in, and a file as people save it reads like a clean one', async () => {
  const text = `program: mon programme é.ts
check: true
x-text: &shared Do it
prompt: *shared
tasks:
  - { name: 2024.10, workspace: dossier é }
  - { name: own, workspace: b, program: null, prompt: *shared, check: npm test }
  - { name: inline, workspace: "https://example.com/r.git#next", program: return 1 }`
  const here = place({ 'sub/dossier é/x': '', 'sub/b/x': '', 'sub/mon programme é.ts': '\ufeffreturn 2\r\n' })
  const file = here.write('sub/à faire.yaml', `\ufeff${text.replaceAll('\n', '\r\n')}`)
  const folder = (name: string) => ({ kind: 'folder', path: join(here.cwd, 'sub', name) })
  const clone = { kind: 'clone', url: 'https://example.com/r.git', branch: 'next' }
  expect(await readBatchFile(file, checks)).toEqual([
    { name: '2024.10', workspace: folder('dossier é'), program: 'return 2\n', prompt: 'Do it', check: 'true' },
    { name: 'own', workspace: folder('b'), prompt: 'Do it', check: 'npm test' },
    { name: 'inline', workspace: clone, program: 'return 1', prompt: 'Do it', check: 'true' },
  ])
})

test('a table lines up names with accents and wide characters', () => {
  expect(
    table(
      [
        ['cafe\u0301', '1'],
        ['日本語', '22'],
      ],
      (column) => column === 1,
    ),
  ).toBe('cafe\u0301     1\n日本語  22')
})

const first = 'prompt: Go\ntasks:\n  - name: a\n    workspace: a\n'
test.each([
  [`${first}  - name: b\n    workspace: b\n    chek: x`, 'line 7: Unknown key tasks[1].chek. Did you mean check?'],
  [`${first}  - name: b`, 'line 5: tasks[1].workspace: expected string'],
  [`${first}  - name: a\n    workspace: b`, 'line 5: The name a is used on line 3 too.'],
  [`${first}  - name: b\n    workspace: b/../a`, /line 6: The workspace .*a is used on line 4 too/],
  [`${first}  - name: b\n    workspace: gone`, /line 6: The workspace .*gone is not a folder/],
  [`${first}  - name: b\n    workspace: b\n    prompt: null`, 'line 5: Task b needs a prompt or a program'],
  [`${first}    program: migrat`, 'line 5: There is no program at'],
  [`${first}program: gone.ts`, 'line 5: There is no program at'],
  [`${first}  - { name: b, workspace: "https://token@example.com/r" }`, 'line 5: A git URL must not hold a user'],
  [`${first}  - { name: b, workspace: "ftp://example.com/r" }`, 'line 5: --remote takes'],
  [`${first}    name: again`, 'line 5: This is not valid YAML'],
  [`${first}  - { name: b, workspace: . }`, /line 4: The workspace .*a is inside that on line 5/],
  ['', 'line 1: tasks: expected array'],
])('a bad file is refused with its line: %#', async (text, message) => {
  await expect(read(text)).rejects.toThrow(message)
})

test.each([
  ['git@example.com:team/shop.git', 'clone'],
  ['ssh://git@example.com/team/shop', 'clone'],
  ['ssh://me@example.com/srv/shop.git#main', 'clone'],
  ['git+ssh://me@example.com/srv/shop', 'clone'],
  ['ssh://me@example.com/srv/shop', 'remote'],
  ['shop', 'folder'],
])('%s is a %s', (given, kind) => {
  expect(parseWorkspace(given, '/nowhere', false).kind).toBe(kind)
})

const longText = 'x'.repeat(12_000)
test.each([
  ['one long program', () => longText],
  ['a prompt for each', (n: number) => `${n}${'é'.repeat(300)}`],
])("10,000 tasks with %s are cut into pages within Temporal's limits", (_, textOf) => {
  const assignments = Array.from({ length: 10_000 }, (_, n) => ({
    key: n.toString(16).padStart(16, '0'),
    task: { name: `s${n}`, workspace: { kind: 'clone' as const, url: `https://example.com/s${n}` }, prompt: textOf(n) },
  }))
  const pages = pagesOf(assignments, new Map())
  const unpacked = pages.map(({ tasks, texts }) => tasks.map(({ prompt }) => texts[prompt]))
  expect(unpacked.flat().every((text, n) => text === textOf(n))).toBe(true)
  expect(unpacked.flat()).toHaveLength(10_000)
  for (const [at, page] of pages.entries()) {
    expect(Buffer.byteLength(JSON.stringify(page))).toBeLessThan(512_000)
    expect(Buffer.byteLength(unpacked[at].join(''))).toBeLessThan(10e6)
    expect(page.tasks.length).toBeLessThanOrEqual(1000)
  }
})
