import { brief } from '../../base/text.ts'
import type { Harness } from '../../seams/harness.ts'
import type { Call } from '../../seams/tools.ts'
import { margin } from './pieces.ts'
import { painter } from './style.ts'

/** A call's first reports are all shown. After those, a busy loop must not flood a CI log. */
const shownAtOnce = 10
const laterEveryMs = 1000

/** Shows on stderr what tools give to `progress`, for the commands that only ever add lines. */
export function showToolProgress({ ctx }: Harness): void {
  const paint = painter(process.stderr)
  const shown = new WeakMap<Call, { count: number; at: number }>()
  ctx.on('tools/progress', (call, text) => {
    const { count, at } = shown.get(call) ?? { count: 0, at: 0 }
    if (count >= shownAtOnce && Date.now() - at < laterEveryMs) return
    shown.set(call, { count: count + 1, at: Date.now() })
    const masked = ctx.get('secrets')?.mask(text) ?? text
    process.stderr.write(`${margin}${paint(`${call.name}: ${brief(masked, 300)}`, 'dim')}\n`)
  })
}
