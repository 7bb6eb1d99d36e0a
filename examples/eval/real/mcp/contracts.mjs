import { assertRows, readCsv, write } from '../files.mjs'
import { dateOf, seeded, times } from '../random.mjs'

const names = 'Alder Birch Cedar Dogwood Elm Fir Ginkgo Hazel Ivy Juniper Larch Maple'.split(' ')
const trades = ['Hosting', 'Logistics', 'Catering', 'Security', 'Analytics']
const clauses = [
  'Each party keeps the confidential information of the other secret, and uses it only to perform this agreement.',
  'Invoices are payable within thirty days of receipt. Disputed amounts may be withheld until the dispute is settled.',
  'The liability of either party is limited to the fees paid in the twelve months before the claim arose.',
  'The supplier reports any incident that affects the data of the customer within two working days.',
  'Neither party may assign this agreement without the written consent of the other.',
  'The customer may audit the records of the supplier once a year, after giving reasonable notice.',
]

function contracts() {
  const random = seeded(9)
  return times(names.length * trades.length, (index) => {
    const vendor = `${names[index % names.length]} ${trades[index % trades.length]}`
    const ends = dateOf(random.int(190, 460))
    const fee = random.int(12, 900) * 100
    const renews = random.chance(60)
    const renewal = renews ? 'It then renews automatically for twelve months.' : 'It does not renew automatically.'
    const text = [
      `# Service agreement\n\nVendor: ${vendor}\nContact: ${random.name()}`,
      `## Fees\n\nThe annual fee is EUR ${fee.toLocaleString('en-US')}.`,
      `## Term\n\nThis agreement ends on ${ends}. ${renewal}`,
      `## General terms\n\n${random.shuffled(clauses).join('\n\n')}\n`,
    ].join('\n\n')
    const path = `contracts/${random.pick(['it', 'facilities', 'operations'])}/agreement-${1000 + index}.md`
    return { vendor, ends, fee, renews, text, path }
  })
}

export function setup() {
  for (const { path, text } of contracts()) write(`${process.env.DSH_STATE}/drive/${path}`, text)
}

export function check() {
  const byVendor = (a, b) => a.vendor.localeCompare(b.vendor)
  const due = contracts().filter(({ renews, ends }) => renews && ends >= '2025-10-01' && ends <= '2025-12-31')
  const expected = due.map(({ vendor, ends, fee }) => ({ vendor, ends, annual_fee: String(fee) }))
  assertRows(readCsv('renewals.csv').sort(byVendor), expected.sort(byVendor))
}
