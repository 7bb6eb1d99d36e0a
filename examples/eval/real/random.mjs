// Seeded values, so that a task's data is the same in every run and its check can make the data again.
import { uniformInt } from 'pure-rand/distribution/uniformInt'
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus'

const firstNames = 'Ada Bruno Chloé Dev Elif Femi Greta Hiro Inés Jonas Kavya Liam Mei Noor Oscar Priya'.split(' ')
const lastNames = "Abe Brandt Costa Diallo Evans Fischer García Haddad Ito Jensen Kowalski Müller O'Neil".split(' ')

export const dayMs = 86_400_000

/** The date that is so many days after 1 January 2025. */
export const dateOf = (days) => new Date(Date.UTC(2025, 0, 1) + days * dayMs).toISOString().slice(0, 10)

export function seeded(seed) {
  const generator = xoroshiro128plus(seed).clone()
  generator.jump()
  const int = (least, most) => uniformInt(generator, least, most)
  const pick = (items) => items[int(0, items.length - 1)]
  return {
    int,
    pick,
    chance: (percent) => int(1, 100) <= percent,
    name: () => `${pick(firstNames)} ${pick(lastNames)}`,
    hex: (length) => times(length, () => int(0, 15).toString(16)).join(''),
    shuffled: (items) =>
      items
        .map((item) => [int(0, 2 ** 30), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
  }
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))
