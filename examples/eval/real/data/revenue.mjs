import { assertRows, csvOf, readCsv, write } from '../files.mjs'
import { dateOf, seeded, times } from '../random.mjs'

const countries = ['Germany', 'France', 'Japan', 'Brazil', 'Canada', 'Korea, Republic of', 'Spain', 'India', 'Kenya']
const products = ['Desk lamp', 'Monitor, 27"', 'USB-C cable, 2 m', 'Keyboard', 'Office chair', 'Notebook (A5)']

function orders() {
  const random = seeded(1)
  return times(50_000, (index) => ({
    order_id: `SO-${100_000 + index}`,
    ordered_on: dateOf(random.int(-200, 420)),
    customer: random.name(),
    product: random.pick(products),
    quantity: random.int(1, 6),
    unit_price: (random.int(299, 39_999) / 100).toFixed(2),
    ship_country: random.pick(countries),
    status: random.pick(['completed', 'completed', 'completed', 'cancelled', 'refunded', 'pending']),
  }))
}

export const setup = () => write('exports/orders.csv', csvOf(orders()))

export function check() {
  const cents = new Map()
  for (const { status, ordered_on, ship_country, quantity, unit_price } of orders()) {
    if (status !== 'completed' || !ordered_on.startsWith('2025')) continue
    cents.set(ship_country, (cents.get(ship_country) ?? 0) + quantity * Math.round(unit_price * 100))
  }
  const ranked = [...cents].sort(([, a], [, b]) => b - a)
  assertRows(
    readCsv('revenue.csv'),
    ranked.map(([country, sum]) => ({ country, revenue: (sum / 100).toFixed(2) })),
  )
}
