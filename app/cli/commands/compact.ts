import { lastOf } from '../../../base/events.ts'
import { print } from '../../render/style.ts'
import { continuing, type Flags, interruption, withAgent, withSessions } from './shared.ts'

export async function compact(prefix: string | undefined, flags: Flags): Promise<number> {
  const { header, events } = await withSessions(flags, (sessions) =>
    sessions.read(sessions.resolve(prefix, { conversation: true })),
  )
  const model = flags.model ?? lastOf(events, 'request/settings')?.data.model
  return withAgent({ ...continuing(flags, header), model }, header.id, async (agent, harness) => {
    const done = await harness.service('compaction').compact(agent, interruption())
    print(done ? `Summarised session ${header.id}.` : 'There is too little to summarise.')
    return 0
  })
}
