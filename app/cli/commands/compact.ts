import { print } from '../../render/style.ts'
import { type Flags, interruption, withSession } from './shared.ts'

export function compact(prefix: string | undefined, flags: Flags): Promise<number> {
  return withSession({ ...flags, stored: { prefix, conversation: true } }, async ({ id, agent, harness }) => {
    const done = await harness.service('compaction').compact(agent, interruption())
    print(done ? `Summarised session ${id}.` : 'There is too little to summarise.')
    return 0
  })
}
