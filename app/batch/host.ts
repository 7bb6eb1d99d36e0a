import { setMaxListeners } from 'node:events'
import pLimit from 'p-limit'
import { createSharedResources } from '../../base/shared-resources.ts'
import type { Settings } from '../../presets/configure.ts'
import { type OpenOptions, openSession } from '../../presets/open-session.ts'
import { start } from '../../presets/start.ts'
import type { Harness, SharedResources } from '../../seams/harness.ts'
import type { SessionController } from '../../session/controller.ts'
import { limitHeapGrowth } from '../cli/memory.ts'
import { warn } from '../render/style.ts'
import { sharedRateLimit } from './rate-limit.ts'

/** What the tasks in one process share: the code runtime with its processes, and the provider's rate limit. */
export class TaskHost {
  /** It has no workspace of its own. It reads logs, clones, and keeps the code runtime alive between tasks. */
  readonly harness: Harness
  readonly #shared: SharedResources
  readonly #rateLimit = sharedRateLimit()

  constructor(harness: Harness, shared: SharedResources) {
    this.harness = harness
    this.#shared = shared
  }

  /** Runs `work` on a session that is closed again by the time this resolves. */
  async withSession<Result>(
    options: OpenOptions,
    work: (session: SessionController) => Promise<Result>,
  ): Promise<Result> {
    const plugins = [...(options.plugins ?? []), this.#rateLimit]
    const session = await openSession({ ...options, plugins, shared: this.#shared })
    limitHeapGrowth(session.harness.ctx)
    try {
      return await work(session)
    } finally {
      await session.close()
    }
  }
}

export async function withTaskHost<Result>(
  settings: Settings,
  work: (host: TaskHost) => Promise<Result>,
): Promise<Result> {
  const shared = createSharedResources()
  const harness = await start({
    ...settings,
    shared,
    only: ['secrets', 'sessions', 'subprocess', 'code-runtime', 'llm'],
    onWarning: warn,
  })
  try {
    return await work(new TaskHost(harness, shared))
  } finally {
    await harness.dispose()
  }
}

/** Runs `jobs` items at a time, in order. Those that have not begun when `signal` aborts are left out. */
export async function runAll<Item>(
  items: Item[],
  jobs: number,
  signal: AbortSignal,
  run: (item: Item) => Promise<void>,
): Promise<void> {
  setMaxListeners(0, signal)
  await pLimit(jobs).map(items, (item) => (signal.aborted ? undefined : run(item)))
}
