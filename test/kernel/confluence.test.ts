import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createRoot, Loader } from '../../kernel/index.ts'

const IDS = ['a', 'b', 'c', 'd', 'e']

const pause = async (ticks) => {
  for (let tick = 0; tick < ticks; tick++) await undefined
}

/** A plugin whose service spells out the versions of all that it was built on, so a stale one shows. */
function build({ id, version, inject, ticks, fails, child }) {
  return {
    name: `${id}${version}`,
    inject,
    async apply(ctx) {
      const value = `${id}${version}(${inject.map((name) => ctx[name])})`
      ctx.on('chain', (text, next) => next(`${text} ${value}`))
      ctx.effect(() => () => pause(ticks))
      await pause(ticks)
      ctx.provide(id, value)
      if (child)
        ctx.plugin({ name: `child-of-${id}`, inject: [id], apply: (inner) => inner.on('chain', (_, next) => next()) })
      if (fails) throw new Error('planned')
    },
  }
}

const spec = fc.record({
  id: fc.constantFrom(...IDS),
  version: fc.nat(2),
  inject: fc.subarray(IDS, { maxLength: 2 }),
  ticks: fc.nat(6),
  fails: fc.nat(9).map((n) => n === 0),
  child: fc.boolean(),
})
const operation = fc.record({ spec, unload: fc.nat(3).map((n) => n === 0), position: fc.nat(5), wait: fc.boolean() })

function stateOf(ctx) {
  const { fibers, services, listeners } = ctx.inspect()
  return {
    fibers: fibers.map((fiber) => `${fiber.plugin.name} ${fiber.state}`).sort(),
    values: services.map((name) => ctx.get(name)),
    chain: ctx.waterfall('chain', '', (text) => text),
    listeners,
  }
}

test('any order of loads, unloads and replacements ends like a fresh boot, and leaves nothing behind', async () => {
  const property = fc.asyncProperty(fc.array(operation, { maxLength: 25, size: 'max' }), async (operations) => {
    const root = createRoot()
    const loader = new Loader(root.ctx)
    let rows = []
    let accepted = []
    const transactions = []
    for (const { spec, unload, position, wait } of operations) {
      const plugin = build(spec)
      const rest = rows.filter(({ id }) => id !== spec.id)
      const next = unload ? rest : rest.toSpliced(position, 0, { id: spec.id, load: () => plugin })
      rows = next
      const accept = () => {
        accepted = next
      }
      transactions.push(loader.reconcile(next).then(accept, (error) => expect(error.message).toContain('planned')))
      if (wait) await transactions.at(-1)
    }
    await Promise.all(transactions)

    const fresh = createRoot()
    await new Loader(fresh.ctx).reconcile(accepted)
    expect(stateOf(root.ctx)).toEqual(stateOf(fresh.ctx))
    await root.dispose()
    expect(root.ctx.inspect()).toEqual({ fibers: [], services: [], listeners: {} })
  })
  await fc.assert(property, { seed: 20261225, numRuns: 400 })
})

test('mounts and disposals that overlap in time end like a fresh boot', async () => {
  const property = fc.asyncProperty(fc.array(operation, { maxLength: 20, size: 'max' }), async (operations) => {
    const { ctx } = createRoot()
    const mounted = new Map()
    for (const { spec, unload, position } of operations) {
      await mounted.get(spec.id)?.dispose()
      mounted.delete(spec.id)
      if (!unload) mounted.set(spec.id, ctx.plugin(build(spec)))
      await pause(position)
    }
    const fresh = createRoot()
    for (const fiber of mounted.values()) fresh.ctx.plugin(fiber.plugin)
    await Promise.all([ctx.settled(), fresh.ctx.settled()])
    expect(stateOf(ctx)).toEqual(stateOf(fresh.ctx))
  })
  await fc.assert(property, { seed: 7, numRuns: 400 })
})
