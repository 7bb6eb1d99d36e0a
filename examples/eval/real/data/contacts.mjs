import { assertRows, csvOf, readCsv, write } from '../files.mjs'
import { seeded, times } from '../random.mjs'

const notes = ['', '', 'Met at the trade fair', 'Prefers email, not calls', 'Asked for a "pro" quote\nFollow up in May']

function contacts() {
  const random = seeded(4)
  const rows = times(30_000, (index) => {
    const email = `contact${random.int(1, 20_000)}@example.com`
    return {
      Name: random.name(),
      'E-mail': random.chance(3) ? '' : random.pick([email, email, email.toUpperCase(), ` ${email} `]),
      Company: `${random.pick(['Alder', 'Birch', 'Cedar', 'Maple'])} ${random.pick(['GmbH', 'Ltd', '& Sons, Inc.'])}`,
      Notes: random.pick(notes),
      'Last modified': new Date(Date.UTC(2024, 0, 1) + index * 900_000).toISOString(),
    }
  })
  return random.shuffled(rows)
}

/** As a spreadsheet program saves it: with a byte-order mark and CRLF. */
export const setup = () => write('CRM export.csv', `\ufeff${csvOf(contacts(), '\r\n')}`)

export function check() {
  const byAge = (a, b) => Date.parse(a['Last modified']) - Date.parse(b['Last modified'])
  const newest = new Map()
  for (const row of contacts().sort(byAge)) {
    const email = row['E-mail'].trim().toLowerCase()
    if (email) newest.set(email, { ...row, 'E-mail': email })
  }
  assertRows(readCsv('contacts-clean.csv').sort(byAge), [...newest.values()].sort(byAge))
}
