import assert from 'node:assert/strict'
import { jsonLinesOf, readJson, write } from '../files.mjs'
import { dayMs, seeded, times } from '../random.mjs'

function events() {
  const random = seeded(3)
  const ofUsers = times(8000, (index) => {
    const start = Date.UTC(2025, 2, 1) + random.int(0, 60 * 86_400) * 1000
    const eventAt = (event, ms, props) => ({ ts: new Date(ms).toISOString(), user_id: `u_${index}`, event, props })
    const later = times(random.int(0, 9), () =>
      eventAt(random.chance(12) ? 'purchase' : 'page_view', start + random.int(1, 20 * 86_400) * 1000, {
        session: random.hex(12),
      }),
    )
    const channel = random.pick(['ads', 'organic', 'referral', 'newsletter'])
    return random.chance(90) ? [eventAt('signup', start, { channel }), ...later] : later
  })
  return random.shuffled(ofUsers.flat())
}

export const setup = () => write('events.jsonl', jsonLinesOf(events()))

export function check() {
  const all = events()
  const signups = new Map(all.filter(({ event }) => event === 'signup').map((signup) => [signup.user_id, signup]))
  const early = ({ ts, user_id }) => Date.parse(ts) - Date.parse(signups.get(user_id)?.ts) <= 7 * dayMs
  const converted = new Set(all.filter((one) => one.event === 'purchase' && early(one)).map(({ user_id }) => user_id))
  const expected = {}
  for (const { user_id, props } of signups.values()) {
    expected[props.channel] ??= { signups: 0, converted: 0 }
    expected[props.channel].signups++
    if (converted.has(user_id)) expected[props.channel].converted++
  }
  assert.deepEqual(readJson('conversion.json'), expected)
}
