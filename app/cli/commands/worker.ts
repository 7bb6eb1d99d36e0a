import { DshError } from '../../../kernel/index.ts'
import { withTaskHost } from '../../batch/host.ts'
import { type RunnerFlags, refuseMisuse } from '../../batch/options.ts'
import { serveTasks } from '../../batch/temporal/worker.ts'
import { noteEngine } from './shared.ts'

export async function worker(flags: RunnerFlags): Promise<number> {
  refuseMisuse(flags)
  const { temporal } = flags
  if (!temporal) throw new DshError('usage', 'Say where Temporal is, as in: dsh worker --temporal 127.0.0.1:7233')
  await withTaskHost(flags, (host) => {
    noteEngine(host.harness)
    return serveTasks(temporal, flags, host)
  })
  return 0
}
