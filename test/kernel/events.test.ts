import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { createRoot } from '../../kernel/index.ts'

test('emit reaches every listener although one throws', () => {
  const { ctx } = createRoot()
  const seen = []
  ctx.on('kernel/error', (error) => seen.push(error.message))
  ctx.on('e', () => {
    throw new Error('bad')
  })
  ctx.on('e', (value) => seen.push(value))
  ctx.emit('e', 1)
  expect(seen).toEqual(['bad', 1])
})

test('bail and serial stop at the first value, even a falsy one', async () => {
  const { ctx } = createRoot()
  for (const value of [undefined, 0, 2]) {
    ctx.on('now', () => value)
    ctx.on('later', () => sleep(1, value))
  }
  expect([ctx.bail('now'), await ctx.serial('later')]).toEqual([0, 0])
})

test('parallel waits for every listener before it throws', async () => {
  const { ctx } = createRoot()
  const seen = []
  ctx.on('e', () => Promise.reject(new Error('bad')))
  ctx.on('e', () => sleep(5).then(() => seen.push('slow')))
  await expect(ctx.parallel('e')).rejects.toThrow('bad')
  expect(seen).toEqual(['slow'])
})

test('calling next twice runs the whole rest of a waterfall twice', () => {
  const { ctx } = createRoot()
  ctx.on('e', (value, next) => `${next()} ${next(`${value}!`)}`)
  ctx.on('e', (_value, next) => `(${next()})`)
  expect(ctx.waterfall('e', 'a', (value) => value.toUpperCase())).toBe('(A) (A!)')
})

test('a listener in a scope hears only that scope', () => {
  const { ctx } = createRoot()
  const [one, two] = [ctx.scope(), ctx.scope()]
  const seen = []
  ctx.on('e', (from) => seen.push(`root heard ${from}`))
  one.on('e', (from) => seen.push(`one heard ${from}`))
  one.emit('e', 'one')
  two.emit('e', 'two')
  expect(seen).toEqual(['root heard one', 'one heard one', 'root heard two'])
})
