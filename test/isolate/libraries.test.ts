// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are programs and shell commands
import { execFileSync } from 'node:child_process'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { CSV } from '../../isolate/guest/libraries/csv.ts'
import { sh } from '../../isolate/guest/libraries/sh.ts'
import { TOML } from '../../isolate/guest/libraries/toml.ts'
import { YAML } from '../../isolate/guest/libraries/yaml.ts'
import { onEachEngine } from './harness.ts'

onEachEngine('the libraries', {}, (run) => {
  test('each loads, and works with the dates and promises of the isolate', async () => {
    const { value, error } = await run(`const toml = TOML.parse('d = 1979-05-27\\nn = 9007199254740993')
      return [TOML.stringify(toml), toml.d instanceof Date, toml, YAML.parse(YAML.stringify({ a: [1, 'é'] })),
        CSV.parse(CSV.stringify([{ a: 'x,"y"' }])), CSV.parse('a;b\\r\\n"1\\r\\n2";3\\r\\n'), sh\`grep '\\d' \${'a b'}\`]`)
    expect(error).toBeUndefined()
    expect(value).toEqual([
      'd = 1979-05-27\nn = 9007199254740993\n',
      true,
      { d: expect.stringMatching(/^1979-05-27/), n: '9007199254740993' },
      { a: [1, 'é'] },
      [{ a: 'x,"y"' }],
      [{ a: '1\r\n2', b: '3' }],
      "grep '\\d' 'a b'",
    ])
  })

  test('a program may declare their names', async () => {
    expect((await run('const sh = 1, CSV = 2; let YAML = 3; var TOML = 4; sh + CSV + YAML + TOML')).value).toBe(10)
  })
})

test.each([
  '\uFEFFa,b\r\n1,2\r\n\r\n',
  'a;b\n1;2',
  'a,b,\n1,2,\n,,\n',
  'a, b\r\n1, "2"\r\n',
  'a\tb\r1\t2\r',
  '\n"a","b"\r\n\n"1","2"\n  \n',
  'sep=|\r\na|b\r\n1|2\r\n',
])('CSV reads %j', (text) => expect(CSV.parse(text)).toEqual([{ a: '1', b: '2' }]))

test('CSV writes numbered columns where it read them', () => {
  const rows = CSV.parse('name,2024,2023,note\na,1,2,x\n').map(({ note, ...row }) => ({ ...row, sum: 3 }))
  expect(CSV.stringify(rows)).toBe('name,2024,2023,sum\na,1,2,3\n')
})

test('YAML quotes the strings that a reader of version 1.1 would take for something else', () => {
  const text = 'restart: "no"\nports:\n  - "22:22"\nname: plain\nmode: 1\nup: true\n'
  expect(YAML.stringify(YAML.parse(text))).toBe(text)
})

test('CSV gives back the rows that it wrote', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a ,;\t"\r\né') })
  const names = fc.uniqueArray(fc.oneof(text.filter(Boolean), fc.constant('__proto__')), { minLength: 1, maxLength: 4 })
  const tables = names.chain((keys) => {
    const row = fc.tuple(...keys.map((key) => fc.tuple(fc.constant(key), text))).map(Object.fromEntries)
    return fc.array(row, { maxLength: 4 })
  })
  const survives = (rows: object[]) => JSON.stringify(CSV.parse(CSV.stringify(rows))) === JSON.stringify(rows)
  fc.assert(fc.property(tables, survives), { seed: 1, numRuns: 500 })
  expect(CSV.stringify([{ a: 1 }, { constructor: [2], a: null }])).toBe('a,constructor\n1,\n,[2]\n')
})

test('YAML reads documents, merge keys, big integers and any key', () => {
  const text = '\uFEFFa: &a {x: 1}\r\nb: {<<: *a, n: 9007199254740993}\r\n---\r\n__proto__: {p: 1}\r\n---\r\n'
  const second = JSON.parse('{"__proto__":{"p":1}}')
  expect(YAML.parse(text)).toEqual([{ a: { x: 1 }, b: { x: 1, n: 9007199254740993n } }, second])
  expect(YAML.parse('# nothing\n')).toBeNull()
})

test('TOML reads a file from Windows, with any key', () => {
  expect(JSON.stringify(TOML.parse('\uFEFF[__proto__]\r\nk = 1\r\n'))).toBe('{"__proto__":{"k":1}}')
})

test.each([
  [CSV, 'a,b\n"1\n2",3\n4,5,6\n', 4],
  [CSV, 'a,b\r\n\r\n1\r\n', 3],
  [CSV, 'a,b\n1,"2\n3,4\n', 2],
  [CSV, 'a,a\n1,2\n', 1],
  [CSV, 'a,,\n1,,\n1,2,3\n', 3],
  [YAML, 'a: 1\na: 2\n', 2],
  [YAML, 'a: 1\n---\nb: *c\n', 3],
  [TOML, 'a = 1\nb = \n', 2],
])('a malformed text is refused with its line (%#)', (format, text, line) => {
  expect(() => format.parse(text)).toThrow(`at line ${line}:`)
})

/** Calls the tag with a substitution at each @. */
const shAt = (raw: string, ...values: unknown[]) => sh(Object.assign([], { raw: raw.split('@') }), ...values)

test('bash receives each value of sh as one word, unchanged', () => {
  const word = fc.string({ unit: fc.constantFrom(...'a \'"\\$`(){}*?~#;&|<>!=-\n\r\té') })
  const templates = [
    "printf '%s\\0' @",
    "# it's a comment\nprintf '%s\\0' \\\n@",
    ": <<-'E' \"\\\"\" $'\\'' \\${#PWD} $((1<<2)) a#b\n\tit's\n\tE\n(printf '%s\\0' @)",
    '{ : "$(printf \'%s\\0\' @ >&3)"; } 3>&1',
    ": \\`true\\` <<< x; case a in a) printf '%s\\0' @;; esac",
  ]
  const sample = fc.tuple(fc.constantFrom(...templates), fc.array(word, { minLength: 1, maxLength: 4 }))
  const cases = fc.sample(sample, { seed: 1, numRuns: 300 })
  const input = cases.map(([template, words]) => shAt(template, words)).join('\n')
  const received = execFileSync('bash', [], { input, encoding: 'utf8' }).split('\0').slice(0, -1)
  expect(received).toEqual(cases.flatMap(([, words]) => words))
})

test.each([
  ['echo "a @"', 'quotes'],
  ["echo '@'", 'quotes'],
  ["echo $'\\' @'", 'quotes'],
  ['echo "$(id) @"', 'quotes'],
  ['cat <<E\n@\nE', 'here-document'],
  ['cat <<A <<B\nA\n@\nB', 'here-document'],
  ['cat <<@', 'here-document'],
  ['ls # @', 'comment'],
  ['echo \\`ls @\\`', 'backticks'],
  ['echo $((1 + @))', 'arithmetic'],
  ['echo \\${a:-@}', 'expansion'],
  ['echo $@', 'after a $'],
])('sh refuses %j', (raw, place) => expect(() => shAt(raw, 'x')).toThrow(place))

test('sh refuses a value that is not a word', () => {
  for (const value of [undefined, null, {}, [['a']], [undefined], 'a\0'])
    expect(() => shAt('ls @', value)).toThrow('substitution 1')
  expect(shAt('ls @ @ @', [], '', 2)).toBe("ls  '' '2'")
})
