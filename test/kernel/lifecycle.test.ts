import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { createRoot, definePlugin, Loader } from '../../kernel/index.ts'

const provider = (name, value, trace = []) =>
  definePlugin({
    name: `${name}-provider`,
    apply(ctx) {
      ctx.provide(name, value)
      ctx.effect(() => () => void trace.push(`stop ${value}`))
    },
  })

const consumer = (name, trace) =>
  definePlugin({
    name: 'consumer',
    inject: [name],
    apply(ctx) {
      trace.push(`use ${ctx[name]}`)
      ctx.effect(() => async () => {
        await sleep(2)
        trace.push(`release ${ctx[name]}`)
      })
    },
  })

const row = (id, plugin, config?) => ({ id, load: () => plugin, config })

test('a plugin waits for what it injects, whatever the order', async () => {
  const { ctx } = createRoot()
  const trace = []
  const fiber = ctx.plugin(consumer('db', trace))
  await ctx.settled()
  expect([fiber.state, fiber.missing]).toEqual(['pending', ['db']])
  ctx.plugin(provider('db', 'one'))
  await ctx.settled()
  expect([fiber.state, trace]).toEqual(['active', ['use one']])
})

test('dependents unload before their provider is replaced, and load again after', async () => {
  const loader = new Loader(createRoot().ctx)
  const trace = []
  const user = row('user', consumer('db', trace))
  await loader.reconcile([user, row('db', provider('db', 'one', trace))])
  await loader.reconcile([user, row('db', provider('db', 'two', trace))])
  expect(trace).toEqual(['use one', 'release one', 'stop one', 'use two'])
})

test('disposers run one by one, last first, past one that throws', async () => {
  const { ctx } = createRoot()
  const trace = []
  ctx.on('kernel/error', (error) => trace.push(error.message))
  const fiber = ctx.plugin({
    name: 'p',
    apply(inner) {
      inner.effect(() => () => void trace.push('first'))
      inner.effect(() => () => Promise.reject(new Error('second')))
      inner.effect(() => () => sleep(5).then(() => void trace.push('third')))
    },
  })
  await ctx.settled()
  await fiber.dispose()
  expect([fiber.state, trace]).toEqual(['disposed', ['third', 'second', 'first']])
})

test('a failed apply rolls back, is never seen, and spares its siblings', async () => {
  const { ctx } = createRoot()
  const trace = []
  ctx.plugin(consumer('db', trace))
  const sibling = ctx.plugin(provider('cache', 'c'))
  const broken = ctx.plugin({
    name: 'broken',
    async apply(inner) {
      inner.provide('db', 'half')
      inner.on('ping', () => {})
      await sleep(2)
      throw new Error('no')
    },
  })
  await ctx.settled()
  expect([broken.state, broken.error.message, sibling.state, trace]).toEqual(['failed', 'no', 'active', []])
  expect(ctx.inspect()).toMatchObject({ services: ['cache'] })
  expect(ctx.inspect().listeners).toEqual({})
})

test('an unloaded plugin can register nothing', async () => {
  const { ctx } = createRoot()
  const contexts = []
  const fiber = ctx.plugin({ name: 'p', apply: (inner) => contexts.push(inner) })
  await ctx.settled()
  await fiber.dispose()
  expect(() => contexts[0].on('ping', () => {})).toThrow('unloaded')
})

test('a realm has its own slot for one service and shares the others', async () => {
  const { ctx } = createRoot()
  const realm = ctx.realm('db')
  ctx.plugin(provider('db', 'outer'))
  ctx.plugin(provider('cache', 'shared'))
  await ctx.settled()
  expect(realm.get('db')).toBeUndefined()
  realm.plugin(provider('db', 'inner'))
  await ctx.settled()
  expect([ctx.get('db'), realm.get('db'), realm.get('cache')]).toEqual(['outer', 'inner', 'shared'])
})

test('a reload that fails restores the old plugin', async () => {
  const { ctx } = createRoot()
  const loader = new Loader(ctx)
  await loader.reconcile([row('db', provider('db', 'old'))])
  const broken = { name: 'broken', apply: () => Promise.reject(new Error('boom')) }
  await expect(loader.reconcile([row('db', broken)])).rejects.toThrow('Plugin broken (row db) failed to start: boom')
  expect(ctx.get('db')).toBe('old')
})

test('a row that does not import or validate disturbs nothing', async () => {
  const loader = new Loader(createRoot().ctx)
  const trace = []
  await loader.reconcile([row('db', provider('db', 'old', trace))])
  const strict = { name: 's', config: z.object({ size: z.number() }), apply() {} }
  await expect(loader.reconcile([row('db', strict, { size: 'x' })])).rejects.toThrow('Row db has a bad config')
  await expect(loader.reconcile([row('db', {})])).rejects.toThrow('not a plugin')
  expect(trace).toEqual([])
})

test('a plugin left pending is named with its service', async () => {
  const loader = new Loader(createRoot().ctx)
  await loader.reconcile([row('consumer', consumer('db', []))])
  expect(() => loader.assertActive()).toThrow('Plugin consumer needs service db')
})
