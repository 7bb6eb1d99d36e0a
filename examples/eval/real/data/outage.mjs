import { assertAnswerHas, write } from '../files.mjs'
import { seeded, times } from '../random.mjs'

const routes = ['/api/products/ID', '/api/cart', '/api/orders/ID/invoice', '/api/search?q=ID', '/api/users/ID', '/']
const agents = ['Mozilla/5.0 (X11; Linux x86_64) Firefox/138.0', 'ShopApp/4.2 (iPhone; iOS 18.4)', 'curl/8.5.0']

function requests() {
  const random = seeded(2)
  return times(43_200, (index) => {
    const time = new Date(index * 2000).toISOString().slice(11, 19)
    const route = random.pick(routes)
    const broken = route.includes('invoice') && time >= '14:10' && time < '14:50'
    const failed = random.chance(broken ? 85 : 1)
    const status = failed ? random.pick([500, 502, 504]) : random.pick([200, 200, 200, 200, 304, 404])
    const path = route.replace('ID', random.int(1, 9999))
    const client = `198.51.100.${random.int(1, 254)} - - [12/May/2025:${time} +0000]`
    const line = `${client} "GET ${path} HTTP/1.1" ${status} ${random.int(120, 9000)} "-" "${random.pick(agents)}"\n`
    return { time, route, failed, line }
  })
}

export function setup() {
  const lines = requests().map(({ line }) => line)
  write('logs/access.log.1', lines.slice(0, 26_000).join(''))
  write('logs/access.log', lines.slice(26_000).join(''))
}

export function check() {
  const failures = requests().filter(({ time, failed }) => failed && time.startsWith('14'))
  const ofInvoices = failures.filter(({ route }) => route.includes('invoice'))
  assertAnswerHas('14:00|14h|2 ?pm', 'invoice', failures.length, ofInvoices.length)
}
