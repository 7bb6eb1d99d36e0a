// Cuts a batch into pages that keep within Temporal's limits. It warns of a payload above 512 KB and of a history above
// 10,240 events or 10 MB. It refuses 2 MB, and 51,200 events or 50 MB.
import { DshError } from '../../../kernel/index.ts'
import type { Spending } from '../budget.ts'
import type { Assignment } from '../task.ts'
import type { Page } from './messages.ts'

/** A task adds about six events to the history of its page. */
const maxTasks = 1000
const maxPageBytes = 400_000
/** Each task is in the history once more, unpacked, as the input of its activity. */
const maxUnpackedBytes = 6_000_000
/** Each page is twice in the history of the batch: as a signal, and as the input of its child. */
const maxBatchBytes = 16_000_000

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value))

export function pagesOf(assignments: Assignment[], spent: ReadonlyMap<string, Spending>): Page[] {
  const pages: Page[] = []
  let page: Page = { texts: [], tasks: [] }
  let [pageBytes, unpackedBytes] = [0, 0]
  for (const assignment of assignments) {
    const { task, key, claim } = assignment
    const size = bytesOf(assignment)
    if (size > maxPageBytes)
      throw new DshError(
        'usage',
        `Task ${task.name} is larger than ${maxPageBytes / 1000} kB, which is the most for a worker. Shorten its program or its prompt.`,
      )
    if (page.tasks.length === maxTasks || pageBytes + size > maxPageBytes || unpackedBytes + size > maxUnpackedBytes) {
      pages.push(page)
      page = { texts: [], tasks: [] }
      ;[pageBytes, unpackedBytes] = [0, 0]
    }
    const [program, prompt, check] = [task.program, task.prompt, task.check].map((text) => {
      if (text === undefined) return undefined
      if (page.texts.includes(text)) return page.texts.indexOf(text)
      pageBytes += bytesOf(text)
      return page.texts.push(text) - 1
    })
    const { tokens = 0, cost = 0 } = spent.get(key) ?? {}
    const packed = { ...task, key, claim, program, prompt, check, spent: tokens > 0 ? { tokens, cost } : undefined }
    page.tasks.push(packed)
    pageBytes += bytesOf(packed)
    unpackedBytes += size
  }
  if (page.tasks.length > 0) pages.push(page)
  if (bytesOf(pages) > maxBatchBytes)
    throw new DshError(
      'usage',
      `The tasks are larger than ${maxBatchBytes / 1e6} MB together, which is the most for one batch on workers. Split the file.`,
    )
  return pages
}
