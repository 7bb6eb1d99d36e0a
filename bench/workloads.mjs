// The tools and programs that every runtime is given.
import { setTimeout } from 'node:timers/promises'
import { z } from 'zod'

const count = z.object({ n: z.number() })
let made = 0

/** Results differ from call to call, since dsh would store a repeated one only once. */
export const tools = [
  { name: 'echo', input: count, output: count, run: ({ n }) => ({ n }) },
  { name: 'wait', input: count, output: count, run: ({ n }) => setTimeout(50, { n }) },
  { name: 'text', input: count, output: z.string(), run: ({ n }) => `${made++} `.padEnd(n, 'some text ') },
  {
    name: 'rows',
    input: count,
    output: z.array(z.object({ id: z.number(), name: z.string(), note: z.string() })),
    run({ n }) {
      const note = `${made++} `.padEnd(60, 'a note ')
      return Array.from({ length: n }, (_, id) => ({ id, name: `row ${id}`, note }))
    },
  },
]

const sumOf = (n) => (n * (n - 1)) / 2
const all = (tool, n) =>
  `const all = await Promise.all(Array.from({ length: ${n} }, (_, n) => tools.${tool}({ n })))
return all.reduce((sum, { n }) => sum + n, 0)`

/** Each gives a program and the value that it must return. */
export const programs = {
  trivial: (n) => [`return 1 + ${n}`, 1 + n],
  sequential: (n) => [
    `let sum = 0\nfor (let n = 0; n < ${n}; n++) sum += (await tools.echo({ n })).n\nreturn sum`,
    sumOf(n),
  ],
  parallel: (n) => [all('echo', n), sumOf(n)],
  waiting: (n) => [all('wait', n), sumOf(n)],
  text: (n) => [`return (await tools.text({ n: ${n} })).length`, n],
  rows: (n) => [`return (await tools.rows({ n: ${n} })).reduce((sum, row) => sum + row.id, 0)`, sumOf(n)],
  loop: (n) => [`let sum = 0\nfor (let n = 0; n < ${n}; n++) sum += n\nreturn sum`, sumOf(n)],
}
