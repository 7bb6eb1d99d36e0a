import { assertAnswerHas, assertRows, csvOf, jsonLinesOf, readCsv, write } from '../files.mjs'
import { dateOf, seeded, times } from '../random.mjs'

function books() {
  const random = seeded(6)
  const payments = []
  const owed = []
  const invoices = times(25_000, (index) => {
    const invoice = `INV-${10_000 + index}`
    const cents = random.int(2000, 900_000)
    const part = random.int(500, cents - 500)
    const pay = (amount_cents, status) =>
      payments.push({ id: `pay_${random.hex(10)}`, reference: invoice, amount_cents, currency: 'EUR', status })
    const short = random.chance(2)
    const paid = short ? random.pick([[], [part]]) : random.pick([[cents], [cents], [part, cents - part]])
    for (const amount of paid) pay(amount, 'succeeded')
    if (random.chance(10)) pay(cents, 'failed')
    if (short) owed.push({ invoice, cents: cents - (paid[0] ?? 0) })
    return { invoice, customer: random.name(), issued: dateOf(random.int(0, 150)), total_eur: (cents / 100).toFixed(2) }
  })
  return { invoices, payments: random.shuffled(payments), owed }
}

export function setup() {
  const { invoices, payments } = books()
  write('finance/invoices.csv', csvOf(invoices))
  write('finance/payments.jsonl', jsonLinesOf(payments))
}

export function check() {
  const { owed } = books()
  const euros = (cents) => (cents / 100).toFixed(2)
  assertRows(
    readCsv('finance/unpaid.csv'),
    owed.map(({ invoice, cents }) => ({ invoice, outstanding: euros(cents) })),
  )
  assertAnswerHas(euros(owed.reduce((sum, { cents }) => sum + cents, 0)))
}
