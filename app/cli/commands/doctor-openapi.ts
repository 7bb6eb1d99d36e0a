import { plural } from '../../../base/text.ts'
import type { Harness } from '../../../seams/harness.ts'
import type { Finding } from './doctor.ts'

export async function apiFindings({ ctx }: Harness): Promise<Finding[]> {
  const all = (await ctx.get('dsh:openapi')?.status()) ?? []
  return all.map(({ name, document, loaded, operations, problems }) => {
    if (!loaded) return { name: `openapi ${name}`, status: 'failed', text: problems.join(' ') }
    const text = [`${plural(operations, 'operation')} from ${document}.`, ...problems].join(' ')
    return { name: `openapi ${name}`, status: problems.length > 0 ? 'warning' : 'ok', text }
  })
}
