// The issues that the tracker starts with.
import { dateOf, seeded, times } from '../random.mjs'

const people = ['amara', 'bjorn', 'carla', 'dmitri', 'esther', 'farid']
const areas = ['Checkout', 'Search', 'Login', 'Invoices', 'Dashboard', 'Notifications', 'CSV import', 'Settings']
const faults = ['is slow', 'shows a blank page', 'loses unsaved input', 'returns a 500', 'ignores the time zone']
const wishes = ['needs keyboard shortcuts', 'should remember filters', 'could use a dark theme', 'needs an audit trail']
const settings = ['on Safari', 'for large accounts', 'on mobile', 'behind a proxy', 'for guest users', 'in German']
const sentences = [
  'Two customers wrote to support about this last week.',
  'It happens on staging as well as in production.',
  'To see it, sign in as an administrator, open the page and reload it twice.',
  'The browser console shows nothing unusual.',
  'We have a workaround, but it takes several manual steps.',
  'I could not find an earlier report of this.',
  'The account in question has about forty thousand records.',
]

const retentionThread = [
  ['carla', 'I suggest that we keep them for 30 days. Storage is getting expensive.'],
  ['farid', 'Legal asks for a year for enterprise accounts.'],
  ['esther', 'Decision from the meeting: 90 days for everyone. Bjorn will build it.'],
  ['esther', 'Correction after talking to legal: 180 days, and Dmitri takes this over since Bjorn is on leave.'],
]

export function initialIssues() {
  const random = seeded(7)
  const prose = (count) => random.shuffled(sentences).slice(0, count).join(' ')
  const issues = times(400, (index) => {
    const kind = random.pick(['bug', 'bug', 'feature'])
    const updated = random.int(0, 170)
    return {
      number: index + 1,
      title: `${random.pick(areas)} ${random.pick(kind === 'bug' ? faults : wishes)} ${random.pick(settings)}`,
      state: random.chance(45) ? 'open' : 'closed',
      labels: [kind, random.pick(['p1', 'p2', 'p2', 'p3']), ...(random.chance(22) ? ['needs-info'] : [])],
      assignee: random.chance(85) ? random.pick(people) : null,
      created_at: dateOf(updated - random.int(0, 120)),
      updated_at: dateOf(updated),
      body: prose(random.int(2, 5)),
      comments: times(random.int(0, 3), () => ({ author: random.pick(people), body: prose(2) })),
    }
  })
  Object.assign(issues[216], {
    title: 'Decide on a retention period for exported reports',
    state: 'closed',
    labels: ['feature', 'p2'],
    assignee: 'esther',
    body: 'Exported reports stay in the bucket for ever. We should delete them after a while.',
    comments: retentionThread.map(([author, body]) => ({ author, body })),
  })
  return issues
}
